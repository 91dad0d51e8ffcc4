/* Reads how tasks ended. The core says which have; one whose row is then missing or fails its
 * checksum is damaged, and goes back to the core in `found`. */
#include "jobmanager/store/tables.h"

#include <stdlib.h>

#define ATTEMPTS_LISTED 2000

/* Of a page's rows, whether or not their streams are wanted: each is read whole, to be checked. */
#define EXAMINED_BYTES (4 * PAGE_BYTES)

typedef struct {
    store_t *store;
    outgoing_t *outgoing;
    size_t tasks, bytes;
} walk_t;

static outcome_t outcome_from(stored_outcome_t *stored)
{
    stored->outcome.task = (uint32_t)stored->id;
    return stored->outcome;
}

bool outcome_read(store_t *store, uint64_t job, uint32_t task, outcome_t *outcome)
{
    int64_t id = task_key(job, task);
    stored_outcome_t stored = {0};

    sqlite3_reset(store->task_row);
    store->task_row = rows_select(store, &TASKS_TABLE, "WHERE id = ?", VALUES(NUMBER(id)));
    if (!row_next(store, &TASKS_TABLE, store->task_row, &stored) || stored.id != id)
        return false;
    *outcome = outcome_from(&stored);
    return true;
}

static void found_add(outgoing_t *outgoing, unsuccessful_t run)
{
    unsuccessful_t *last =
        outgoing->found.count ? &outgoing->found.at[outgoing->found.count - 1] : NULL;

    if (last && last->last + 1 == run.first && last->attempt == run.attempt &&
        last->cancelled == run.cancelled && last->damaged == run.damaged)
        last->last = run.last;
    else
        VECTOR_PUSH(outgoing->found, run);
}

void result_is_damaged(store_t *store, outgoing_t *outgoing, uint32_t task)
{
    int64_t failures = sql_number(store, "SELECT max(attempt) FROM attempts WHERE id = ?",
                                  VALUES(NUMBER(task_key(outgoing->job, task))));

    found_add(outgoing, (unsuccessful_t){task, task, (uint32_t)failures + 1, .damaged = true});
    store->suspicious = true;
}

static bool walk_is_full(const walk_t *walk)
{
    return walk->store->outcomes.data.count > PAGE_BYTES || walk->tasks >= PAGE_TASKS ||
           walk->bytes > EXAMINED_BYTES;
}

static bool has_damaged_file(const outgoing_t *outgoing, const outcome_t *outcome)
{
    const attempt_keys_t *keys = &outgoing->damaged_files;
    uint64_t key = attempt_key(outcome->task, outcome->attempt);
    size_t place = attempt_keys_place(keys, key);

    return place < keys->count && keys->at[place] == key;
}

static void walk_take(walk_t *walk, outcome_t outcome)
{
    outgoing_t *outgoing = walk->outgoing;
    bool succeeded = outcome.reason == PB__REASON__SUCCEEDED;

    if (outcome_is_damage(&outcome) && outgoing->streams & ~(1U << PB__STREAM__NOTE) &&
        !outgoing->damaged_task)
        outgoing->damaged_task = outcome.task;
    walk->tasks++;
    for (int s = 0; s < STREAM_COUNT; s++) {
        walk->bytes += outcome.streams[s].data ? outcome.streams[s].size : 0;
        if (!(outgoing->streams >> s & 1))
            outcome.streams[s] = (stream_t){0};
    }
    outgoing->highest_attempt = MAX(outgoing->highest_attempt, outcome.attempt);
    if (outgoing->fill & FILL_RESULTS)
        outcomes_add(&walk->store->outcomes, &outcome);
    if (outgoing->fill & FILL_UNSUCCESSFUL && !succeeded)
        found_add(outgoing, (unsuccessful_t){outcome.task, outcome.task, outcome.attempt,
                                             .cancelled = outcome.reason == PB__REASON__CANCELLED});
    else if (has_damaged_file(outgoing, &outcome))
        found_add(outgoing,
                  (unsuccessful_t){outcome.task, outcome.task, outcome.attempt, .damaged = true});
}

/* Takes the first of these tasks that have no sound row, or all that are alike, and returns the
 * next. One that never ran needs no row. `unsound` is the task that a bad row claimed to be. */
static uint32_t walk_without_row(walk_t *walk, range_t tasks, uint32_t unsound)
{
    outgoing_t *outgoing = walk->outgoing;
    bool skipped = ranges_contain(&outgoing->skipped, tasks.first);
    const range_t *run =
        ranges_from(skipped ? &outgoing->skipped : &outgoing->failed_or_cancelled, tasks.first);

    if (!skipped &&
        (!outgoing->has_cancelled || !run || run->first > tasks.first || unsound == tasks.first)) {
        result_is_damaged(walk->store, outgoing, tasks.first);
        walk->tasks++;
        return tasks.first + 1;
    }
    if (outgoing->fill & FILL_RESULTS && !outgoing->skip_unrun) {
        walk_take(walk,
                  (outcome_t){.task = tasks.first,
                              .reason = skipped ? PB__REASON__SKIPPED : PB__REASON__CANCELLED});
        return tasks.first + 1;
    }
    tasks.last = MIN(MIN(tasks.last, run->last), unsound > tasks.first ? unsound - 1 : UINT32_MAX);
    if (outgoing->fill & FILL_UNSUCCESSFUL)
        found_add(outgoing, (unsuccessful_t){tasks.first, tasks.last, 0, .cancelled = true});
    return tasks.last + 1;
}

/* Returns the first task that it did not reach. */
static uint32_t range_walk(walk_t *walk, range_t range)
{
    int64_t base = task_key(walk->outgoing->job, 0);
    sqlite3_stmt *row = rows_select(walk->store, &TASKS_TABLE, "WHERE id BETWEEN ? AND ?",
                                    VALUES(NUMBER(base + range.first), NUMBER(base + range.last)));
    stored_outcome_t stored = {0};
    uint32_t unsound = 0;

    while (range.first <= range.last && !walk_is_full(walk) && !walk->store->failed) {
        bool has_row = sql_row(walk->store, row);

        if (has_row && (!row_load(&TASKS_TABLE, row, &stored) || stored.id < base + range.first)) {
            unsound = unsound < range.first ? (uint32_t)stored.id : unsound;
            continue;
        }

        uint32_t task = has_row ? (uint32_t)stored.id : range.last + 1;

        while (range.first < task && !walk_is_full(walk))
            range.first = walk_without_row(walk, (range_t){range.first, task - 1}, unsound);
        if (has_row && range.first == task) {
            walk_take(walk, outcome_from(&stored));
            range.first++;
        }
    }
    sqlite3_reset(row);
    return range.first;
}

void outcomes_walk(store_t *store, outgoing_t *outgoing)
{
    walk_t walk = {store, outgoing, 0, 0};

    outcomes_reset(&store->outcomes);
    outgoing->through = UINT32_MAX;
    for (size_t i = 0; i < outgoing->wanted.count; i++) {
        uint32_t next = range_walk(&walk, outgoing->wanted.at[i]);

        if (walk_is_full(&walk)) {
            outgoing->through = next - 1;
            return;
        }
    }
}

static void results_cut(Pb__Results *results, uint32_t through, arena_t *arena)
{
    Pb__Ranges *covered = wire_copy(arena, results->covered);

    while (covered->bounds[covered->n_bounds - 2] > through)
        covered->n_bounds -= 2;
    covered->bounds[covered->n_bounds - 1] = MIN(covered->bounds[covered->n_bounds - 1], through);
    results->covered = covered;
    results->through = through;
    while (results->n_underway && results->underway[results->n_underway - 1]->first > through)
        results->n_underway--;
}

static void attempts_read(store_t *store, outgoing_t *outgoing, Pb__Results *results,
                          arena_t *arena)
{
    int64_t id = task_key(outgoing->job, outgoing->first);
    sqlite3_stmt *row = rows_select(
        store, &ATTEMPTS_TABLE,
        "WHERE id = ?1 AND attempt > ?3 ORDER BY attempt LIMIT ?2"
        " OFFSET max((SELECT count(*) FROM attempts WHERE id = ?1 AND attempt > ?3) - ?2, 0)",
        VALUES(NUMBER(id), NUMBER(ATTEMPTS_LISTED), NUMBER(outgoing->count)));

    outcomes_reset(&store->outcomes);
    for (stored_outcome_t stored = {0}; sql_row(store, row);) {
        results->more_attempts = outgoing->streams && store->outcomes.data.count > PAGE_BYTES;
        if (results->more_attempts)
            break;
        if (!row_load(&ATTEMPTS_TABLE, row, &stored)) {
            outgoing_is_damaged(store, outgoing, FILL_ATTEMPTS, outgoing->first);
            continue;
        }

        outcome_t outcome = outcome_from(&stored);

        if (outgoing->streams && !output_read(store, id, outgoing->streams, &outcome, arena))
            outgoing_is_damaged(store, outgoing, FILL_ATTEMPTS, outgoing->first);
        outcomes_add(&store->outcomes, &outcome);
    }
    sqlite3_reset(row);
    results->dropped_through = outgoing->streams ? outputs_dropped_through(store, id) : 0;
}

static void workers_name(store_t *store, Pb__Results *results, arena_t *arena)
{
    const outcomes_builder_t *page = &store->outcomes;
    ranges_t ids = {0};

    for (size_t i = 0; i < page->workers.count; i++)
        if (page->workers.at[i] && (i == 0 || page->workers.at[i] != page->workers.at[i - 1]))
            ranges_add(&ids, page->workers.at[i], page->workers.at[i]);

    size_t most = ranges_size(&ids);

    results->workers = arena_alloc(arena, most * sizeof(Pb__WorkerName *));
    for (size_t i = 0; i < ids.count; i++) {
        sqlite3_stmt *row = rows_select(store, &WORKERS_TABLE, "WHERE id BETWEEN ? AND ?",
                                        VALUES(NUMBER(ids.at[i].first), NUMBER(ids.at[i].last)));

        for (worker_row_t worker;
             results->n_workers < most && row_next(store, &WORKERS_TABLE, row, &worker);) {
            Pb__WorkerName *name = WIRE_NEW(arena, worker_name);

            name->id = worker.id;
            name->name = arena_string(arena, worker.name);
            results->workers[results->n_workers++] = name;
        }
        sqlite3_reset(row);
    }
    free(ids.at);
}

void results_fill(store_t *store, outgoing_t *outgoing, Pb__Results *results, arena_t *arena)
{
    if (outgoing->fill & FILL_RESULTS) {
        outcomes_walk(store, outgoing);
        if (outgoing->found.count || outgoing->damaged_task) {
            outgoing->damaged = FILL_RESULTS;
            outgoing->damaged_task = outgoing->damaged_task ?: outgoing->found.at[0].first;
        } else if (outgoing->through != UINT32_MAX) {
            results_cut(results, outgoing->through, arena);
        }
    } else {
        attempts_read(store, outgoing, results, arena);
    }
    workers_name(store, results, arena);
    results->outcomes = arena_alloc(arena, sizeof *results->outcomes);
    *results->outcomes = outcomes_view(&store->outcomes, outgoing->job);
}
