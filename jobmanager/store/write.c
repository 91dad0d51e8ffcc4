/* Each record, as SQL. */
#include "jobmanager/store/tables.h"

#include <stdlib.h>

/* Handing out one task reads one chunk of items, so chunks are small. */
#define CHUNK_ITEMS 1024
#define CHUNK_BYTES (32 * KIB)

blob_t blob_encode(bytes_t *buffer, const void *message)
{
    buffer->count = 0;
    wire_encode(message, buffer);
    return (blob_t){buffer->count, buffer->at};
}

static void submission_write(store_t *store, uint64_t id, const job_terms_t *terms,
                             const Pb__JobSpec *spec)
{
    bytes_t options = {0};
    stored_submission_t row = {.id = id,
                               .terms = *terms,
                               .name = terms->options.name,
                               .options = blob_encode(&options, &terms->options),
                               .spec = blob_encode(&store->scratch, spec)};

    /* It may take over the id of a job that had no tasks. */
    sql_run(store, "DELETE FROM destroyed WHERE job = ?", VALUES(NUMBER(id)));
    row_write(store, &SUBMISSIONS_TABLE, &row);
    free(options.at);
}

static void job_remove(store_t *store, uint64_t job)
{
    static const char *const steps[] = {
        "DELETE FROM jobs WHERE id = ?",       "DELETE FROM submissions WHERE id = ?",
        "DELETE FROM spans WHERE job = ?",     "DELETE FROM blames WHERE job = ?",
        "DELETE FROM causes WHERE job = ?",    "DELETE FROM setbacks WHERE job = ?",
        "DELETE FROM overrides WHERE job = ?", "DELETE FROM marks WHERE job = ?",
        "DELETE FROM held WHERE job = ?",      "DELETE FROM checkpoints WHERE job = ?",
    };

    for (size_t i = 0; i < COUNT_OF(steps); i++)
        sql_run(store, steps[i], VALUES(NUMBER(job)));
    row_write(store, &DESTROYED_TABLE, &(stored_destroyed_t){job});
    store->has_maintenance = true;
}

static void items_write(store_t *store, uint64_t job, uint32_t first, const Pb__Items *items)
{
    uint32_t in_blob[CHUNK_ITEMS];
    size_t next_blob = 0;
    size_t offset = 0;

    for (size_t done = 0; done < items->n_sizes;) {
        Pb__Items chunk = PB__ITEMS__INIT;

        chunk.sizes = items->sizes + done;
        chunk.in_blob = in_blob;
        while (done < items->n_sizes && chunk.n_sizes < CHUNK_ITEMS &&
               chunk.data.len < CHUNK_BYTES) {
            if (next_blob < items->n_in_blob && items->in_blob[next_blob] == done) {
                in_blob[chunk.n_in_blob++] = (uint32_t)chunk.n_sizes;
                next_blob++;
            }
            chunk.data.len += items->sizes[done++];
            chunk.n_sizes++;
        }
        chunk.data.data = chunk.data.len ? items->data.data + offset : NULL;
        offset += chunk.data.len;
        row_write(store, &ITEMS_TABLE,
                  &(stored_message_t){task_key(job, first + done - 1),
                                      blob_encode(&store->scratch, &chunk)});
    }
}

static void outcomes_write(store_t *store, const record_t *record)
{
    outcomes_reader_t reader = {.from = record->outcomes.columns};
    const bool *accepted = record->outcomes.accepted;
    stored_outcome_t row, results[ROWS_AT_ONCE];
    outcome_t *outcome = &row.outcome;
    size_t count = 0;

    while (outcomes_next(&reader, outcome)) {
        if (accepted && !accepted[reader.index - 1])
            continue;
        row.id = task_key(reader.from->job, outcome->task);
        outcome->worker = record->outcomes.worker;
        if (record->outcomes.raised_memories)
            outcome->raised_memory = record->outcomes.raised_memories[reader.index - 1];

        outcome->ended = outcome_ended_at(outcome, record->outcomes.received_at);
        if (!record->outcomes.history_only)
            results[count++] = row;
        if (count == ROWS_AT_ONCE) {
            rows_write(store, &TASKS_TABLE, results, sizeof row, count);
            count = 0;
        }
        if (outcome->reason == PB__REASON__SUCCEEDED)
            continue;
        row_write(store, &ATTEMPTS_TABLE, &row);
        output_write(store, row.id, outcome, record->outcomes.files);
    }
    rows_write(store, &TASKS_TABLE, results, sizeof row, count);
}

static void tasks_cancel(store_t *store, uint64_t job, uint32_t first, uint32_t last)
{
    static const update_t update = {&TASKS_TABLE, {"reason"}, "id BETWEEN ?2 AND ?3"};

    rows_update(store, &update,
                VALUES(NUMBER(PB__REASON__CANCELLED), NUMBER(task_key(job, first)),
                       NUMBER(task_key(job, last))));
}

#define FREED_ROWS "id BETWEEN ?2 AND ?3 AND reason = 0 AND typeof(value) = 'integer'"

static void values_free(store_t *store, const record_t *record)
{
    static const update_t update = {&TASKS_TABLE, {"value"}, FREED_ROWS};
    value_t values[] = {NO_VALUE, NUMBER(task_key(record->freed.job, record->freed.first)),
                        NUMBER(task_key(record->freed.job, record->freed.last))};
    sqlite3_stmt *rows =
        rows_select(store, &TASKS_TABLE, "WHERE " FREED_ROWS, values, COUNT_OF(values));
    freed_file_t file = record->freed.of_job;

    file.stream = PB__STREAM__VALUE;
    for (stored_outcome_t row; row_next(store, &TASKS_TABLE, rows, &row);) {
        file.task = (uint32_t)row.id;
        file.attempt = row.outcome.attempt;
        VECTOR_PUSH(*record->freed.files, file);
    }
    rows_update(store, &update, values, COUNT_OF(values));
}

static void cluster_write(store_t *store, const cluster_row_t *row)
{
    static const update_t update = {&CLUSTER_TABLE, .columns = {"last_job", "paused", "epoch"}};

    rows_update(store, &update,
                VALUES(NUMBER(row->last_job), NUMBER(row->paused), NUMBER(row->epoch)));
}

static void job_reopen(store_t *store, uint64_t job)
{
    sql_run(store, "DELETE FROM blames WHERE job = ?", VALUES(NUMBER(job)));
    sql_run(store, "DELETE FROM causes WHERE job = ?", VALUES(NUMBER(job)));

    sqlite3_stmt *left =
        sql_query(store, "SELECT first, last FROM setbacks WHERE job = ? AND NOT skipped",
                  VALUES(NUMBER(job)));

    while (sql_row(store, left))
        causes_add(store, job, (uint32_t)sqlite3_column_int64(left, 0),
                   (uint32_t)sqlite3_column_int64(left, 1));
}

void record_write(store_t *store, const record_t *record)
{
    switch (record->kind) {
    case RECORD_CLUSTER:
        cluster_write(store, &record->cluster);
        break;
    case RECORD_USER:
        row_write(store, &USERS_TABLE, &record->user);
        break;
    case RECORD_KEY:
        row_write(store, &KEYS_TABLE, &record->key);
        break;
    case RECORD_WORKER:
        row_write(store, &WORKERS_TABLE, &record->worker);
        break;
    case RECORD_JOB_NEW:
        submission_write(store, record->new_job.row.id, record->new_job.terms,
                         record->new_job.spec);
        row_write(store, &JOBS_TABLE, &record->new_job.row);
        break;
    case RECORD_JOB_REVISED:
        submission_write(store, record->new_job.row.id, record->new_job.terms,
                         record->new_job.spec);
        break;
    case RECORD_JOB:
        row_write(store, &JOBS_TABLE, &record->job);
        break;
    case RECORD_JOB_GONE:
        job_remove(store, record->tasks.job);
        break;
    case RECORD_SPAN:
        row_write(store, &SPANS_TABLE, &record->span);
        break;
    case RECORD_SPAN_GONE:
        sql_run(store, "DELETE FROM spans WHERE job = ? AND last = ?",
                VALUES(NUMBER(record->span.job), NUMBER(record->span.last)));
        break;
    case RECORD_BLAME:
        row_write(store, &BLAMES_TABLE, &record->blame);
        break;
    case RECORD_REOPENED:
        job_reopen(store, record->tasks.job);
        break;
    case RECORD_ITEMS:
        items_write(store, record->items.job, record->items.first, record->items.items);
        break;
    case RECORD_OUTCOMES:
        outcomes_write(store, record);
        break;
    case RECORD_FAILED:
        causes_add(store, record->tasks.job, record->tasks.first, record->tasks.last);
        break;
    case RECORD_CANCELLED:
        tasks_cancel(store, record->tasks.job, record->tasks.first, record->tasks.last);
        break;
    case RECORD_VALUES_FREED:
        values_free(store, record);
        break;
    default:
        extra_write(store, record);
    }
}
