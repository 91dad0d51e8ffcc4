/* Each record, as SQL. */
#include "jobmanager/store/sql.h"

#include <stdlib.h>

/* Handing out one task reads one chunk of items, so chunks are small. */
#define CHUNK_ITEMS 1024
#define CHUNK_BYTES (32 * KIB)

value_t value_encoded(bytes_t *buffer, const void *message)
{
    buffer->count = 0;
    wire_encode(message, buffer);
    return BLOB(buffer->at, buffer->count);
}

static void job_write(store_t *store, const job_row_t *row)
{
    sql_put(store,
            "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
            " ?, ?, ?, ?)",
            VALUES(NUMBER(row->id), NUMBER(row->rank), NUMBER(row->total), NUMBER(row->cursor),
                   NUMBER(row->succeeded), NUMBER(row->failed), NUMBER(row->cancelled),
                   NUMBER(row->widest_item), NUMBER(row->held), NUMBER(row->open),
                   NUMBER(row->staged), NUMBER(row->stop), NUMBER(row->started_at),
                   NUMBER(row->ended_at), NUMBER(row->delivered_at), NUMBER(row->last_request),
                   NUMBER(row->skipped), NUMBER(row->last_note), NUMBER(row->released),
                   NUMBER(row->cloned), NUMBER(row->owner), NUMBER(row->extra_rows),
                   NUMBER(row->kept)));
}

static void submission_write(store_t *store, uint64_t id, const job_terms_t *terms,
                             const Pb__JobSpec *spec)
{
    bytes_t options = {0};

    /* It may take over the id of a job that had no tasks. */
    sql_run(store, "DELETE FROM destroyed WHERE job = ?", VALUES(NUMBER(id)));
    sql_run(store,
            "REPLACE INTO submissions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, checksum(?1, ?8),"
            " checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7))",
            VALUES(NUMBER(id), BLOB(&terms->key, JOB_KEY_SIZE), NUMBER(terms->owner),
                   NUMBER(terms->submitted_at), NUMBER(terms->has_items), TEXT(terms->options.name),
                   value_encoded(&options, &terms->options), value_encoded(&store->scratch, spec)));
    free(options.at);
}

static void job_remove(store_t *store, uint64_t job)
{
    static const char *const steps[] = {
        "DELETE FROM jobs WHERE id = ?",
        "DELETE FROM submissions WHERE id = ?",
        "DELETE FROM spans WHERE job = ?",
        "DELETE FROM blames WHERE job = ?",
        "DELETE FROM causes WHERE job = ?",
        "DELETE FROM setbacks WHERE job = ?",
        "DELETE FROM overrides WHERE job = ?",
        "DELETE FROM marks WHERE job = ?",
        "REPLACE INTO destroyed VALUES (?1, checksum(?1))",
    };

    for (size_t i = 0; i < COUNT_OF(steps); i++)
        sql_run(store, steps[i], VALUES(NUMBER(job)));
    store->has_maintenance = true;
}

static void span_write(store_t *store, const span_row_t *row)
{
    sql_put(store, "REPLACE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(NUMBER(row->job), NUMBER(row->last), NUMBER(row->first), NUMBER(row->state),
                   NUMBER(row->attempt), NUMBER(row->worker), NUMBER(row->failures),
                   NUMBER(row->losses), NUMBER(row->trial), NUMBER(row->tries),
                   NUMBER(row->suspect), NUMBER(row->gpus), NUMBER(row->card_parts),
                   NUMBER(row->extra), NUMBER(row->speculated)));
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
        sql_put(store, "REPLACE INTO items VALUES (?, ?, ?)",
                VALUES(NUMBER(task_key(job, first + done - 1)),
                       value_encoded(&store->scratch, &chunk)));
    }
}

static value_t stream_value(stream_t stream)
{
    if (!stream.size)
        return NO_VALUE;
    return stream.data ? BLOB(stream.data, stream.size) : NUMBER(stream.size);
}

static void outcome_write(store_t *store, const record_t *record, const outcome_t *outcome)
{
    const stream_t *streams = outcome->streams;
    value_t row[] = {
        NUMBER(task_key(record->outcomes.columns->job, outcome->task)),
        NUMBER(outcome->attempt),
        NUMBER(outcome->reason),
        NUMBER(outcome->code),
        NUMBER(record->outcomes.worker),
        NUMBER(record->outcomes.received_at - (int64_t)MIN(outcome->ended, DURATION_LIMIT)),
        NUMBER(outcome->duration),
        stream_value(streams[PB__STREAM__STDOUT]),
        stream_value(streams[PB__STREAM__STDERR]),
        stream_value(streams[PB__STREAM__VALUE]),
        stream_value(streams[PB__STREAM__FILES]),
        stream_value(streams[PB__STREAM__NOTE]),
        NUMBER(outcome->cpu_time),
        NUMBER(outcome->peak_memory),
    };

    sql_put(store, "REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row,
            COUNT_OF(row));
    if (outcome->reason == PB__REASON__SUCCEEDED)
        return;
    row[OUTCOME_HEAD_COLUMNS] = row[OUTCOME_HEAD_COLUMNS + PB__STREAM__NOTE];
    sql_put(store, "REPLACE INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row,
            OUTCOME_HEAD_COLUMNS + 1);
}

static void outcomes_write(store_t *store, const record_t *record)
{
    outcomes_reader_t reader = {.from = record->outcomes.columns};
    const bool *accepted = record->outcomes.accepted;

    for (outcome_t outcome; outcomes_next(&reader, &outcome);)
        if (!accepted || accepted[reader.index - 1])
            outcome_write(store, record, &outcome);
}

static void worker_write(store_t *store, const worker_row_t *row)
{
    sql_put(store, "REPLACE INTO workers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(NUMBER(row->id), TEXT(row->name), TEXT(row->host), BLOB(&row->key, KEY_SIZE),
                   NUMBER(row->scope), NUMBER(row->incarnation), NUMBER(row->slots),
                   NUMBER(row->presence), NUMBER(row->left_at), NUMBER(row->drained),
                   REAL(row->speed), REAL(row->gpu_speed)));
}

static void key_write(store_t *store, const key_row_t *row)
{
    sql_put(store, "REPLACE INTO keys VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(BLOB(&row->key, KEY_SIZE), NUMBER(row->user), NUMBER(row->role),
                   NUMBER(row->token), NUMBER(row->revoked), NUMBER(row->uses),
                   NUMBER(row->expires_at), NUMBER(row->confirmed_in)));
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
        sql_run(store,
                "UPDATE cluster SET last_job = ?1, paused = ?2,"
                " sum = checksum(database, secret_key, ?1, ?2, tables_sum)"
                " WHERE " CLUSTER_IS_SOUND,
                VALUES(NUMBER(record->cluster.last_job), NUMBER(record->cluster.paused)));
        break;
    case RECORD_USER:
        sql_put(store, "REPLACE INTO users VALUES (?, ?, ?, ?, ?, ?)",
                VALUES(NUMBER(record->user.id), TEXT(record->user.name), TEXT(record->user.run_as),
                       NUMBER(record->user.pool), NUMBER(record->user.origin)));
        break;
    case RECORD_KEY:
        key_write(store, &record->key);
        break;
    case RECORD_WORKER:
        worker_write(store, &record->worker);
        break;
    case RECORD_JOB_NEW:
        submission_write(store, record->new_job.row.id, record->new_job.terms,
                         record->new_job.spec);
        job_write(store, &record->new_job.row);
        break;
    case RECORD_JOB:
        job_write(store, &record->job);
        break;
    case RECORD_JOB_GONE:
        job_remove(store, record->tasks.job);
        break;
    case RECORD_SPAN:
        span_write(store, &record->span);
        break;
    case RECORD_SPAN_GONE:
        sql_run(store, "DELETE FROM spans WHERE job = ? AND last = ?",
                VALUES(NUMBER(record->span.job), NUMBER(record->span.last)));
        break;
    case RECORD_BLAME:
        sql_put(store, "REPLACE INTO blames VALUES (?, ?, ?, ?, ?, ?)",
                VALUES(NUMBER(record->blame.job), NUMBER(record->blame.worker),
                       NUMBER(record->blame.reason), NUMBER(record->blame.code),
                       NUMBER(record->blame.unproven)));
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
        sql_run(store,
                "UPDATE tasks SET reason = ?1, sum = checksum(" TASK_COLUMNS(
                    "?1") ")"
                          " WHERE id BETWEEN ?2 AND ?3 AND " TASK_IS_SOUND,
                VALUES(NUMBER(PB__REASON__CANCELLED),
                       NUMBER(task_key(record->tasks.job, record->tasks.first)),
                       NUMBER(task_key(record->tasks.job, record->tasks.last))));
        break;
    default:
        extra_write(store, record);
    }
}
