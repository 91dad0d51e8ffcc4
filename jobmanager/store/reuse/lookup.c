/* Gives each task a key that stands for all of its inputs, and looks for an earlier success with
 * the same. A row of `inputs` is written before each run, so it speaks for the task's outcome. */
#include "jobmanager/store/reuse/private.h"

#include <inttypes.h>
#include <stdlib.h>

#define CANDIDATES_TRIED 64
#define BYTES_PER_WORK (2 * KIB)

typedef struct {
    store_t *store;
    lookup_t *lookup;
    known_job_t *job, *previous;
    maker_t source; /* the latest that a result was sought in */
    outcomes_builder_t taken;
    size_t work;
} search_t;

static int64_t abridged(digest_t digest)
{
    int64_t start;

    memcpy(&start, digest.bytes, sizeof start);
    return start;
}

/* Tasks of one job that have the same inputs, as those of a simulation may, get a result each. */
static uint32_t repeat_choose(store_t *store, const stored_inputs_t *row)
{
    return (uint32_t)sql_number(
        store,
        "SELECT coalesce((SELECT repeat FROM inputs WHERE id = ?1 AND item = ?2 AND base = ?3),"
        " (SELECT max(repeat) + 1 FROM inputs WHERE id >> 32 = ?4 AND item = ?2 AND base = ?3), 0)",
        VALUES(NUMBER(row->id), NUMBER(row->item), NUMBER(row->base), NUMBER(row->id >> 32)));
}

static void key_make(search_t *self, digest_t values, const inputs_t *own, digest_t upstream,
                     stored_inputs_t *row)
{
    struct {
        digest_t job, values, own, upstream;
        uint32_t owner, repeat;
    } all = {
        self->job->digest, values, inputs_digest(own), upstream, self->job->self.folder.owner, 0};

    row->item = abridged(values);
    row->upstream = abridged(upstream);
    row->key = digest_of(&all, sizeof all);
    row->base = abridged(row->key);
    if ((row->repeat = all.repeat = repeat_choose(self->store, row)))
        row->key = digest_of(&all, sizeof all);
}

static stream_name_t own_name(const search_t *self, uint32_t task, Pb__Stream stream)
{
    return (stream_name_t){self->job->self.folder, task, self->lookup->attempt, stream};
}

static share_t streams_share(search_t *self, const outcome_t *outcome, uint32_t task)
{
    share_t shared = SHARE_DONE;

    for (Pb__Stream s = 0; s < PB__STREAM__NOTE && shared == SHARE_DONE; s++) {
        stream_t stream = outcome->streams[s];
        stream_name_t from = {self->source.folder, outcome->task, outcome->attempt, s};
        stream_name_t to = own_name(self, task, s);

        if (stream.data || stream.size == 0)
            continue;
        shared =
            self->store->files ? self->store->files->share(&from, &to, stream.size) : SHARE_ABSENT;
        self->work += FILE_WORK + (stream.size <= SHARE_CHECKED ? stream.size / BYTES_PER_WORK : 0);
    }
    return shared;
}

static share_t result_take(search_t *self, int64_t from, uint32_t task)
{
    uint64_t job = (uint64_t)from >> 32;
    outcome_t earlier;

    self->work++;
    if (self->source.id != job)
        self->source = maker_read(self->store, job);
    if (!self->source.sound || self->source.folder.owner != self->job->self.folder.owner ||
        !outcome_read(self->store, job, (uint32_t)from, &earlier) ||
        earlier.reason != PB__REASON__SUCCEEDED)
        return SHARE_ABSENT;

    share_t shared = streams_share(self, &earlier, task);
    outcome_t outcome = {.task = task, .attempt = self->lookup->attempt};

    memcpy(outcome.streams, earlier.streams, PB__STREAM__NOTE * sizeof *outcome.streams);
    if (shared == SHARE_DONE)
        outcomes_add(&self->taken, &outcome);
    return shared;
}

/* Latest first. Those before a damaged one may well have the very same file. */
static share_t result_seek(search_t *self, stored_inputs_t *row)
{
    sqlite3_stmt *rows =
        rows_select(self->store, &INPUTS_TABLE, "WHERE key = ? ORDER BY id DESC LIMIT ?",
                    VALUES(BLOB(&row->key, DIGEST_SIZE), NUMBER(CANDIDATES_TRIED)));
    share_t shared = SHARE_ABSENT;
    stored_inputs_t other = {0};

    while (shared == SHARE_ABSENT && row_next(self->store, &INPUTS_TABLE, rows, &other))
        if (memcmp(&other.key, &row->key, DIGEST_SIZE) == 0 && other.id >> 32 != row->id >> 32)
            shared = result_take(self, other.id, (uint32_t)row->id);
    sqlite3_reset(rows);
    row->taken_from = shared == SHARE_DONE ? other.id : 0;
    return shared;
}

/* Gives the reason why it runs, or "". A retry always runs: the result that it took may be what
 * turned out damaged. */
static const char *task_seek(search_t *self, const task_name_t *task, bool item_is_blob,
                             stored_inputs_t *row, arena_t *arena)
{
    digest_t upstream;
    uint64_t opaque =
        upstream_digest(self->store, self->job, self->lookup, task->task, &upstream, &self->work);

    if (opaque && self->job->options->preview)
        return "it waits for results that are not there yet, or cannot be compared";
    if (opaque)
        return arena_format(arena,
                            "it waits for job %" PRIu64 ", whose results cannot be compared: it "
                            "ran in place, or lacks some",
                            opaque);

    inputs_t own = inputs_of_task(arena, task, &self->job->manifest);
    const char *why = "it is run again";

    self->work += own.count / 4;
    key_make(self, inputs_values(arena, task, item_is_blob), &own, upstream, row);
    if (self->lookup->attempt == 1) {
        share_t shared = result_seek(self, row);

        why = shared == SHARE_DONE ? ""
              : shared == SHARE_DAMAGED
                  ? "the earlier result is damaged"
                  : why_it_runs(self->store, self->job, self->previous, task, row, &own, arena);
    }
    free(own.at);
    return why;
}

/* With an `obstacle` its key stays all zeroes, which nobody looks for. */
static void task_look_up(search_t *self, const task_name_t *task, bool item_is_blob,
                         const char *obstacle)
{
    stored_inputs_t row = {.id = task_key(self->lookup->job, task->task)};
    arena_t arena = {0};

    row.why = (char *)(obstacle ?: task_seek(self, task, item_is_blob, &row, &arena));
    row_write(self->store, &INPUTS_TABLE, &row);

    /* A lookup that a crash cut short may have left them. */
    for (Pb__Stream s = 0; !row.taken_from && self->lookup->attempt == 1 && self->store->files &&
                           s < PB__STREAM__NOTE;
         s++) {
        stream_name_t name = own_name(self, task->task, s);

        self->store->files->unshare(&name);
    }
    self->work += 1 + task->item_size / BYTES_PER_WORK;
    self->lookup->through = task->task;
    arena_clear(&arena);
}

static bool search_is_full(const search_t *self)
{
    return self->work >= WORK_LIMIT || self->taken.data.count > PAGE_BYTES || self->store->failed;
}

/* False if it stops before their end. */
static bool run_look_up(search_t *self, range_t run)
{
    const known_job_t *job = self->job;
    outgoing_t wanted = {
        .job = self->lookup->job, .first = run.first, .count = run.last - run.first + 1};
    arena_t arena = {0};
    const Pb__Items *items =
        job->has_items && !job->obstacle ? items_read(self->store, &wanted, &arena) : NULL;
    const char *obstacle =
        wanted.damaged ? "its job is damaged in the manager's database" : job->obstacle;
    size_t count = items && !obstacle ? items->n_sizes : wanted.count;

    for (size_t i = 0, at = 0, blobs = 0; i < count && !search_is_full(self); i++) {
        task_name_t task = {job->spec, run.first + (uint32_t)i, NULL, 0};
        bool is_blob = items && blobs < items->n_in_blob && items->in_blob[blobs] == i;

        if (items && !obstacle) {
            task.item = items->data.data + at;
            at += task.item_size = items->sizes[i];
        }
        blobs += is_blob;
        task_look_up(self, &task, is_blob, obstacle);
    }
    arena_clear(&arena);
    return self->lookup->through == run.last;
}

void lookup_run(store_t *store, lookup_t *lookup)
{
    search_t self = {store, lookup, .job = known_job_get(store, lookup->job)};

    self.previous = lookup->previous ? known_job_get(store, lookup->previous) : NULL;
    lookup->after = lookup->before;
    lookup->through = 0;
    if (!self.job->obstacle)
        prerequisites_read(store, self.job, lookup, &self.work);
    for (size_t i = 0; i < lookup->tasks.count && !search_is_full(&self); i++)
        if (!run_look_up(&self, lookup->tasks.at[i]))
            break;
    sqlite3_reset(store->task_row);
    if (self.taken.tasks.count && store->files && !store->files->sync(&self.job->self.folder))
        sql_fail(store, DISK_FAILING, "a job's folder cannot be synced");

    Pb__Outcomes taken = outcomes_view(&self.taken, lookup->job);

    lookup->taken = wire_copy(lookup->arena, &taken);
    outcomes_free(&self.taken);
}

void inputs_remove(store_t *store, uint64_t job, uint32_t first, uint32_t last)
{
    sql_run(store, "DELETE FROM inputs WHERE id BETWEEN ? AND ?",
            VALUES(NUMBER(task_key(job, first)), NUMBER(task_key(job, last))));
}
