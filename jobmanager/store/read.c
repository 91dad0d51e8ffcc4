/* Completes the core's letters with what only the database holds, and encodes them. The core's own
 * message is left as it was, so that a batch can be tried again. */
#include "jobmanager/store/sql.h"

#include <stdlib.h>

#define ATTEMPTS_LISTED 2000

void *column_message(store_t *store, sqlite3_stmt *row, int column, arena_t *arena,
                     const ProtobufCMessageDescriptor *type)
{
    const void *bytes = sqlite3_column_blob(row, column);
    void *message = wire_decode_as(arena, type, bytes, (size_t)sqlite3_column_bytes(row, column));

    if (!message)
        sql_fail(store, "a stored job is malformed");
    return message;
}

static Pb__JobSpec *spec_read(store_t *store, uint64_t job, arena_t *arena)
{
    sqlite3_stmt *row =
        sql_query(store, "SELECT spec FROM submissions WHERE id = ?", VALUES(NUMBER(job)));
    Pb__JobSpec *spec = NULL;

    while (sql_row(store, row))
        spec = column_message(store, row, 0, arena, &pb__job_spec__descriptor);
    return spec;
}

typedef struct {
    VECTOR(uint32_t) sizes, in_blob;
    bytes_t data;
} items_t;

static void items_take(items_t *items, const Pb__Items *chunk, size_t skip, size_t most)
{
    size_t count = MIN(chunk->n_sizes - skip, most);
    size_t start = 0, size = 0;

    for (size_t i = 0; i < chunk->n_in_blob; i++)
        if (chunk->in_blob[i] >= skip && chunk->in_blob[i] < skip + count)
            VECTOR_PUSH(items->in_blob, (uint32_t)(items->sizes.count + chunk->in_blob[i] - skip));
    for (size_t i = 0; i < skip; i++)
        start += chunk->sizes[i];
    for (size_t i = skip; i < skip + count; i++) {
        VECTOR_PUSH(items->sizes, chunk->sizes[i]);
        size += chunk->sizes[i];
    }
    if (size)
        bytes_append(&items->data, chunk->data.data + start, size);
}

/* The core sizes an Assign to fit a page, so only a client's request is ever cut short. */
static Pb__Items *items_read(store_t *store, const letter_t *letter, arena_t *arena)
{
    sqlite3_stmt *row =
        sql_query(store, "SELECT id & 0xffffffff, items FROM items WHERE id BETWEEN ? AND ?",
                  VALUES(NUMBER(task_key(letter->job, letter->first)),
                         NUMBER(task_key(letter->job, UINT32_MAX))));
    Pb__Items *out = WIRE_NEW(arena, items);
    items_t items = {0};

    while (items.sizes.count < letter->count && items.data.count <= PAGE_BYTES &&
           sql_row(store, row)) {
        const Pb__Items *chunk = column_message(store, row, 1, arena, &pb__items__descriptor);
        size_t left = (size_t)sqlite3_column_int64(row, 0) + 1 - letter->first - items.sizes.count;

        if (chunk)
            items_take(&items, chunk, chunk->n_sizes - left, letter->count - items.sizes.count);
    }
    sqlite3_reset(row);
    out->n_sizes = items.sizes.count;
    out->sizes = arena_copy(arena, items.sizes.at, out->n_sizes * sizeof *out->sizes);
    out->n_in_blob = items.in_blob.count;
    out->in_blob = arena_copy(arena, items.in_blob.at, out->n_in_blob * sizeof *out->in_blob);
    out->data.len = items.data.count;
    out->data.data = arena_copy(arena, items.data.at, items.data.count);
    free(items.sizes.at);
    free(items.in_blob.at);
    free(items.data.at);
    return out;
}

enum {
    FIRST_STREAM_COLUMN = 7
};

static outcome_t outcome_read(sqlite3_stmt *row, uint32_t streams)
{
    outcome_t outcome = {
        .task = (uint32_t)sqlite3_column_int64(row, 0),
        .attempt = (uint32_t)sqlite3_column_int64(row, 1),
        .reason = sqlite3_column_int(row, 2),
        .code = (uint32_t)sqlite3_column_int64(row, 3),
        .worker = (uint32_t)sqlite3_column_int64(row, 4),
        .ended = (uint64_t)sqlite3_column_int64(row, 5),
        .duration = (uint64_t)sqlite3_column_int64(row, 6),
        .cpu_time = (uint64_t)sqlite3_column_int64(row, 12),
        .peak_memory = (uint64_t)sqlite3_column_int64(row, 13),
    };

    for (int s = 0; s < STREAM_COUNT; s++) {
        int column = FIRST_STREAM_COLUMN + s;
        int type = streams >> s & 1 ? sqlite3_column_type(row, column) : SQLITE_NULL;

        if (type == SQLITE_INTEGER) {
            outcome.streams[s].size = (uint64_t)sqlite3_column_int64(row, column);
        } else if (type == SQLITE_BLOB) {
            outcome.streams[s].data = sqlite3_column_blob(row, column);
            outcome.streams[s].size = (uint64_t)sqlite3_column_bytes(row, column);
        }
    }
    return outcome;
}

static bool page_is_full(const outcomes_builder_t *page)
{
    return page->data.count > PAGE_BYTES || page->tasks.count >= PAGE_TASKS;
}

/* Adds the range's outcomes until the page is full, and returns the first task not reached. An
 * ended task without a row was skipped, or cancelled before it ever ran. */
static uint32_t range_read(store_t *store, const letter_t *letter, range_t range)
{
    outcomes_builder_t *page = &store->outcomes;
    sqlite3_stmt *row = sql_query(store, "SELECT * FROM tasks WHERE id BETWEEN ? AND ?",
                                  VALUES(NUMBER(task_key(letter->job, range.first)),
                                         NUMBER(task_key(letter->job, range.last))));
    bool has_row = sql_row(store, row);
    uint32_t task = range.first;

    for (; task <= range.last && !page_is_full(page); task++) {
        if (!has_row || (uint32_t)sqlite3_column_int64(row, 0) != task) {
            bool skipped = ranges_contain(&letter->skipped, task);

            outcomes_add(page, &(outcome_t){.task = task,
                                            .reason = skipped ? PB__REASON__SKIPPED
                                                              : PB__REASON__CANCELLED});
            continue;
        }
        if (!letter->skip_succeeded || sqlite3_column_int(row, 2) != PB__REASON__SUCCEEDED) {
            outcome_t outcome = outcome_read(row, letter->streams);

            outcomes_add(page, &outcome);
        }
        has_row = sql_row(store, row);
    }
    sqlite3_reset(row);
    return task;
}

static void results_cut(Pb__Results *results, size_t ranges, uint32_t through, arena_t *arena)
{
    Pb__Ranges *covered = arena_copy(arena, results->covered, sizeof *covered);

    covered->n_bounds = 2 * ranges;
    covered->bounds = arena_copy(arena, covered->bounds, covered->n_bounds * sizeof(uint32_t));
    covered->bounds[covered->n_bounds - 1] = through;
    results->covered = covered;
    results->through = through;
    while (results->n_underway && results->underway[results->n_underway - 1]->first > through)
        results->n_underway--;
}

static void results_read(store_t *store, const letter_t *letter, Pb__Results *results,
                         arena_t *arena)
{
    ranges_t covered;

    ranges_from_wire(results->covered, &covered);
    for (size_t i = 0; i < covered.count; i++) {
        uint32_t through = range_read(store, letter, covered.at[i]) - 1;

        if (page_is_full(&store->outcomes)) {
            results_cut(results, i + 1, through, arena);
            return;
        }
    }
}

static void attempts_read(store_t *store, const letter_t *letter)
{
    sqlite3_stmt *row = sql_query(
        store,
        "SELECT * FROM (SELECT id, attempt, reason, code, worker, ended_at, duration, NULL, NULL,"
        " NULL, NULL, note, 0, 0 FROM attempts WHERE id = ? ORDER BY attempt DESC LIMIT ?)"
        " ORDER BY attempt",
        VALUES(NUMBER(task_key(letter->job, letter->first)), NUMBER(ATTEMPTS_LISTED)));

    while (sql_row(store, row)) {
        outcome_t outcome = outcome_read(row, 1U << PB__STREAM__NOTE);

        outcomes_add(&store->outcomes, &outcome);
    }
}

static void workers_name(store_t *store, Pb__Results *results, arena_t *arena)
{
    const outcomes_builder_t *page = &store->outcomes;
    ranges_t ids = {0};

    for (size_t i = 0; i < page->workers.count; i++)
        if (page->workers.at[i] && (i == 0 || page->workers.at[i] != page->workers.at[i - 1]))
            ranges_add(&ids, page->workers.at[i], page->workers.at[i]);
    results->workers = arena_alloc(arena, ranges_size(&ids) * sizeof(Pb__WorkerName *));
    for (size_t i = 0; i < ids.count; i++) {
        sqlite3_stmt *row =
            sql_query(store, "SELECT id, name FROM workers WHERE id BETWEEN ? AND ?",
                      VALUES(NUMBER(ids.at[i].first), NUMBER(ids.at[i].last)));

        while (sql_row(store, row)) {
            Pb__WorkerName *name = WIRE_NEW(arena, worker_name);

            name->id = (uint32_t)sqlite3_column_int64(row, 0);
            name->name = arena_string(arena, (const char *)sqlite3_column_text(row, 1));
            results->workers[results->n_workers++] = name;
        }
    }
    free(ids.at);
}

static void results_fill(store_t *store, const letter_t *letter, Pb__Results *results,
                         arena_t *arena)
{
    outcomes_reset(&store->outcomes);
    if (letter->fill & FILL_RESULTS)
        results_read(store, letter, results, arena);
    else
        attempts_read(store, letter);
    workers_name(store, results, arena);
    results->outcomes = arena_alloc(arena, sizeof *results->outcomes);
    *results->outcomes = outcomes_view(&store->outcomes, letter->job);
}

static void found_add(letter_t *letter, unsuccessful_t run)
{
    unsuccessful_t *last = letter->found.count ? &letter->found.at[letter->found.count - 1] : NULL;

    if (last && last->last + 1 == run.first && last->attempt == run.attempt &&
        last->cancelled == run.cancelled)
        last->last = run.last;
    else if (run.first <= run.last)
        VECTOR_PUSH(letter->found, run);
}

static void unsuccessful_find_in(store_t *store, letter_t *letter, range_t ended)
{
    sqlite3_stmt *row =
        sql_query(store, "SELECT id, attempt, reason FROM tasks WHERE id BETWEEN ? AND ?",
                  VALUES(NUMBER(task_key(letter->job, ended.first)),
                         NUMBER(task_key(letter->job, ended.last))));

    while (sql_row(store, row)) {
        uint32_t task = (uint32_t)sqlite3_column_int64(row, 0);
        Pb__Reason reason = sqlite3_column_int(row, 2);
        uint32_t attempt = (uint32_t)sqlite3_column_int64(row, 1);

        letter->highest_attempt = MAX(letter->highest_attempt, attempt);
        found_add(letter, (unsuccessful_t){ended.first, task - 1, 0, true});
        if (reason != PB__REASON__SUCCEEDED)
            found_add(letter,
                      (unsuccessful_t){task, task, attempt, reason == PB__REASON__CANCELLED});
        ended.first = task + 1;
    }
    found_add(letter, (unsuccessful_t){ended.first, ended.last, 0, true});
}

static void unsuccessful_find(store_t *store, letter_t *letter)
{
    sqlite3_stmt *span =
        sql_query(store, "SELECT first, last FROM spans WHERE job = ? ORDER BY last",
                  VALUES(NUMBER(letter->job)));
    uint32_t next = 1;

    letter->found.count = 0;
    while (sql_row(store, span)) {
        unsuccessful_find_in(store, letter,
                             (range_t){next, (uint32_t)sqlite3_column_int64(span, 0) - 1});
        next = (uint32_t)sqlite3_column_int64(span, 1) + 1;
    }
    unsuccessful_find_in(store, letter, (range_t){next, letter->count});
}

static void message_fill(store_t *store, const letter_t *letter, Pb__Message *message,
                         arena_t *arena)
{
    Pb__JobSpec *spec = letter->fill & FILL_SPEC ? spec_read(store, letter->job, arena) : NULL;
    Pb__Items *items = letter->fill & FILL_ITEMS ? items_read(store, letter, arena) : NULL;

    message->done =
        arena_copy(arena, message->done, message->done->base.descriptor->sizeof_message);
    switch (message->body_case) {
    case PB__MESSAGE__BODY_ASSIGN:
        message->assign->spec = spec;
        message->assign->items = items;
        if (letter->fill & FILL_INPUTS)
            message->assign->inputs = inputs_read(store, letter, arena);
        break;
    case PB__MESSAGE__BODY_MAIL:
        notes_read(store, letter->job, message->mail, arena);
        break;
    case PB__MESSAGE__BODY_ITEMS:
        message->items = items;
        break;
    case PB__MESSAGE__BODY_JOB:
        message->job->spec = spec;
        if (letter->fill & FILL_CAUSES)
            causes_read(store, letter->job, message->job, arena);
        break;
    default:
        results_fill(store, letter, message->results, arena);
    }
}

void letter_fill(store_t *store, letter_t *letter, arena_t *arena)
{
    Pb__Message message = *letter->message;

    if (letter->fill & FILL_UNSUCCESSFUL) {
        unsuccessful_find(store, letter);
        return;
    }
    if (letter->fill)
        message_fill(store, letter, &message, arena);
    letter->encoded.count = 0;
    wire_encode(&message, &letter->encoded);
}
