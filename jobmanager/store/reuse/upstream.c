/* The results that a task gets from others, by their bytes and not by how they were made. So what
 * runs again and gives the same leaves its descendants alone. */
#include "common/files/results_fingerprint.h"
#include "jobmanager/store/reuse/private.h"

typedef struct {
    digest_t value, files; /* all zeroes for none */
} result_t;

static bool held_fingerprint(store_t *store, uint64_t job, const outcome_t *outcome,
                             Pb__Stream stream, digest_t *digest)
{
    sqlite3_stmt *rows =
        rows_select(store, &HELD_TABLE, "WHERE job = ? AND task = ? AND stream = ?",
                    VALUES(NUMBER(job), NUMBER(outcome->task), NUMBER(stream)));
    held_row_t row;
    bool found = row_next(store, &HELD_TABLE, rows, &row) && row.job == job &&
                 row.task == outcome->task && row.stream == stream &&
                 row.attempt == outcome->attempt;

    if (found)
        *digest = row.fingerprint;
    sqlite3_reset(rows);
    return found;
}

static bool stream_fingerprint(store_t *store, const maker_t *maker, const outcome_t *outcome,
                               Pb__Stream which, digest_t *digest, size_t *work)
{
    stream_t stream = outcome->streams[which];
    stream_name_t name = {maker->folder, outcome->task, outcome->attempt, which};

    if (stream.size == 0)
        return true;
    if (stream.data) {
        *digest = digest_of(stream.data, stream.size);
        if (which == PB__STREAM__FILES)
            results_fingerprint_bytes(stream.data, stream.size, digest);
        *work += stream.size / (4 * KIB);
        return true;
    }
    *work += FILE_WORK;
    return held_fingerprint(store, maker->id, outcome, which, digest) ||
           (store->files && store->files->fingerprint(&name, digest));
}

static bool result_read(store_t *store, const maker_t *maker, uint32_t task, result_t *result,
                        size_t *work)
{
    outcome_t outcome;

    *result = (result_t){0};
    ++*work;
    return maker->sound && outcome_read(store, maker->id, task, &outcome) &&
           outcome.reason == PB__REASON__SUCCEEDED &&
           stream_fingerprint(store, maker, &outcome, PB__STREAM__VALUE, &result->value, work) &&
           stream_fingerprint(store, maker, &outcome, PB__STREAM__FILES, &result->files, work);
}

/* What a job did in place is in no result. */
static maker_t upstream_read(store_t *store, uint64_t id)
{
    maker_t maker = maker_read(store, id);
    arena_t arena = {0};
    const Pb__JobSpec *spec =
        maker.sound ? spec_read(store, &(outgoing_t){.job = id}, &arena) : NULL;

    maker.sound = spec && spec->shipped;
    arena_clear(&arena);
    return maker;
}

static void digest_extend(digest_t *digest, uint32_t task, const result_t *result)
{
    struct {
        digest_t before;
        result_t result;
        uint32_t task;
    } link = {*digest, *result, task};

    *digest = digest_of(&link, sizeof link);
}

/* In any order, since the order in which a flow queues its steps varies from run to run. */
static void digest_add(digest_t *sum, const digest_t *digest)
{
    for (unsigned i = 0, carry = 0; i < DIGEST_SIZE; i++, carry >>= 8)
        sum->bytes[i] = (uint8_t)(carry += sum->bytes[i] + digest->bytes[i]);
}

static bool prerequisites_are_read(const known_job_t *job, const prerequisites_read_t *read)
{
    return read->opaque || read->jobs >= wire_prerequisite_count(job->options);
}

/* Goes on with the next prerequisite. False if its results cannot be compared. */
static bool prerequisite_read(store_t *store, uint64_t id, uint32_t only, uint32_t total,
                              prerequisites_read_t *read, size_t *work)
{
    maker_t maker = upstream_read(store, id);
    uint32_t count = only ? 1 : total;
    result_t result;

    *work += FILE_WORK;
    if (total == UNSETTLED || !maker.sound)
        return false;
    while (read->tasks < count && *work < WORK_LIMIT) {
        if (!result_read(store, &maker, only + (only ? 0 : read->tasks + 1), &result, work))
            return false;
        digest_extend(&read->running, ++read->tasks, &result);
    }
    if (read->tasks >= count) {
        digest_add(&read->sum, &read->running);
        *read = (prerequisites_read_t){read->jobs + 1, .sum = read->sum};
    }
    return true;
}

void prerequisites_read(store_t *store, const known_job_t *job, lookup_t *lookup, size_t *work)
{
    const Pb__JobOptions *options = job->options;
    prerequisites_read_t *read = &lookup->after;

    while (!prerequisites_are_read(job, read) && *work < WORK_LIMIT) {
        uint32_t i = read->jobs;
        uint64_t id = wire_prerequisite(options, i);

        if (!prerequisite_read(store, id, wire_after_task(options, i), lookup->totals[i], read,
                               work))
            read->opaque = id;
    }
}

/* A call names its parents by their places in its list, or by numbers that are in its item. */
static bool parents_digest(store_t *store, const known_job_t *job, uint32_t task, digest_t *digest,
                           size_t *work)
{
    arena_t arena = {0};
    const Pb__Parents *parents = parents_read(store, task_key(job->self.id, task), &arena);
    bool sound = parents;
    result_t result;

    for (size_t i = 0; sound && i < parents->n_tasks; i++) {
        sound = result_read(store, &job->self, parents->tasks[i], &result, work);
        digest_extend(digest, job->spec->reuse->reads_number ? parents->tasks[i] : 0, &result);
    }
    arena_clear(&arena);
    return sound;
}

uint64_t upstream_digest(store_t *store, known_job_t *job, const lookup_t *lookup, uint32_t task,
                         digest_t *digest, size_t *work)
{
    const Pb__JobOptions *options = job->options;
    result_t result;

    *digest = lookup->after.sum;
    if (lookup->after.opaque)
        return lookup->after.opaque;
    if (!job->each) {
        job->each = arena_alloc(&job->arena, options->n_after_each * sizeof *job->each);
        for (size_t i = 0; i < options->n_after_each; i++)
            job->each[i] = upstream_read(store, options->after_each[i]);
    }
    for (size_t i = 0; i < options->n_after_each; i++) {
        digest_t one = {0};

        if (!result_read(store, &job->each[i], task, &result, work))
            return job->each[i].id;
        digest_extend(&one, 0, &result);
        digest_add(digest, &one);
    }
    return !ranges_contain(&lookup->children, task) ||
                   parents_digest(store, job, task, digest, work)
               ? 0
               : job->self.id;
}
