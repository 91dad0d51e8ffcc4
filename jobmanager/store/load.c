/* Reads the state back as records. It never touches `tasks`, so history costs a restart nothing. */
#include "jobmanager/store/sql.h"

#include <string.h>

/* Takes a row's columns in order. */
typedef struct {
    store_t *store;
    sqlite3_stmt *row;
    int column;
    arena_t arena;
} cursor_t;

static int64_t next_signed(cursor_t *cursor)
{
    return sqlite3_column_int64(cursor->row, cursor->column++);
}

static uint64_t next_wide(cursor_t *cursor)
{
    return (uint64_t)next_signed(cursor);
}

static uint32_t next_number(cursor_t *cursor)
{
    return (uint32_t)next_signed(cursor);
}

static double next_real(cursor_t *cursor)
{
    return sqlite3_column_double(cursor->row, cursor->column++);
}

static char *next_text(cursor_t *cursor)
{
    const char *text = (const char *)sqlite3_column_text(cursor->row, cursor->column++);

    return text ? (char *)text : "";
}

static void next_bytes(cursor_t *cursor, void *out, int size)
{
    const void *bytes = sqlite3_column_blob(cursor->row, cursor->column);

    if (sqlite3_column_bytes(cursor->row, cursor->column++) == size)
        memcpy(out, bytes, (size_t)size);
    else
        sql_fail(cursor->store, "a stored key is malformed");
}

static void cluster_load(cursor_t *cursor, record_t *record)
{
    record->cluster.database = next_wide(cursor);
    record->cluster.last_job = next_wide(cursor);
    record->cluster.paused = next_number(cursor);
}

static void user_load(cursor_t *cursor, record_t *record)
{
    record->user.id = next_number(cursor);
    record->user.name = next_text(cursor);
    record->user.run_as = next_text(cursor);
    record->user.pool = next_number(cursor);
}

static void key_load(cursor_t *cursor, record_t *record)
{
    key_row_t *row = &record->key;

    next_bytes(cursor, &row->key, KEY_SIZE);
    row->user = next_number(cursor);
    row->role = next_number(cursor);
    row->token = next_number(cursor);
    row->revoked = next_number(cursor);
    row->uses = next_number(cursor);
    row->expires_at = next_signed(cursor);
}

static void worker_load(cursor_t *cursor, record_t *record)
{
    worker_row_t *row = &record->worker;

    row->id = next_number(cursor);
    row->name = next_text(cursor);
    row->host = next_text(cursor);
    next_bytes(cursor, &row->key, KEY_SIZE);
    row->scope = next_number(cursor);
    row->incarnation = next_wide(cursor);
    row->slots = next_number(cursor);
    row->presence = next_number(cursor);
    row->left_at = next_signed(cursor);
    row->drained = next_number(cursor);
    row->speed = next_real(cursor);
    row->gpu_speed = next_real(cursor);
}

static const job_terms_t *terms_load(cursor_t *cursor)
{
    job_terms_t *terms = arena_alloc(&cursor->arena, sizeof *terms);

    next_bytes(cursor, &terms->key, JOB_KEY_SIZE);
    terms->owner = next_number(cursor);
    terms->submitted_at = next_signed(cursor);
    terms->has_items = next_number(cursor);

    const void *bytes = sqlite3_column_blob(cursor->row, cursor->column);
    const Pb__JobOptions *options =
        wire_decode_as(&cursor->arena, &pb__job_options__descriptor, bytes,
                       (size_t)sqlite3_column_bytes(cursor->row, cursor->column));

    if (options)
        terms->options = *options;
    else
        sql_fail(cursor->store, "a stored job is malformed");
    return terms;
}

static void job_load(cursor_t *cursor, record_t *record)
{
    job_row_t *row = &record->new_job.row;

    row->id = next_wide(cursor);
    row->rank = next_wide(cursor);
    row->total = next_number(cursor);
    row->cursor = next_number(cursor);
    row->succeeded = next_number(cursor);
    row->failed = next_number(cursor);
    row->cancelled = next_number(cursor);
    row->widest_item = next_number(cursor);
    row->held = next_number(cursor);
    row->open = next_number(cursor);
    row->staged = next_number(cursor);
    row->stop = next_number(cursor);
    row->started_at = next_signed(cursor);
    row->ended_at = next_signed(cursor);
    row->delivered_at = next_signed(cursor);
    row->last_request = next_wide(cursor);
    row->skipped = next_number(cursor);
    row->last_note = next_number(cursor);
    row->released = next_number(cursor);
    row->cloned = next_number(cursor);
    record->new_job.terms = terms_load(cursor);
}

static void span_load(cursor_t *cursor, record_t *record)
{
    span_row_t *row = &record->span;

    row->job = next_wide(cursor);
    row->last = next_number(cursor);
    row->first = next_number(cursor);
    row->state = next_number(cursor);
    row->attempt = next_number(cursor);
    row->worker = next_number(cursor);
    row->failures = next_number(cursor);
    row->losses = next_number(cursor);
    row->trial = next_number(cursor);
    row->tries = next_number(cursor);
    row->suspect = next_number(cursor);
    row->gpus = next_wide(cursor);
    row->card_parts = next_number(cursor);
    row->extra = next_number(cursor);
    row->twinned = next_number(cursor);
}

static void blame_load(cursor_t *cursor, record_t *record)
{
    record->blame.job = next_wide(cursor);
    record->blame.worker = next_number(cursor);
    record->blame.reason = next_number(cursor);
    record->blame.code = next_number(cursor);
}

static void setback_load(cursor_t *cursor, record_t *record)
{
    record->tasks.job = next_wide(cursor);
    record->tasks.skipped = next_number(cursor);
    record->tasks.first = next_number(cursor);
    record->tasks.last = next_number(cursor);
}

static void override_load(cursor_t *cursor, record_t *record)
{
    record->override.job = next_wide(cursor);
    record->override.first = next_number(cursor);
    record->override.last = next_number(cursor);
    record->override.timeout = next_wide(cursor);
    record->override.has_retries = next_number(cursor);
    record->override.retries = next_number(cursor);
}

static void mark_load(cursor_t *cursor, record_t *record)
{
    record->mark.job = next_wide(cursor);
    record->mark.reader = next_number(cursor);
    record->mark.who = next_wide(cursor);
    record->mark.reached = next_wide(cursor);
}

static void note_load(cursor_t *cursor, record_t *record)
{
    record->note.row.job = next_wide(cursor);
    record->note.row.number = next_number(cursor);
    record->note.row.to_task = next_number(cursor);
    record->note.row.size = next_number(cursor);
    record->note.row.own = next_number(cursor);
}

static void usage_load(cursor_t *cursor, record_t *record)
{
    record->usage.user = next_number(cursor);
    record->usage.tasks = next_wide(cursor);
    record->usage.slot_time = next_wide(cursor);
    record->usage.cpu_time = next_wide(cursor);
    record->usage.gpu_time = next_wide(cursor);
    record->usage.recent = next_real(cursor);
    record->usage.at = next_signed(cursor);
}

static void kind_load(cursor_t *cursor, record_t *record)
{
    record->learnt.owner = next_number(cursor);
    record->learnt.kind = next_wide(cursor);
    record->learnt.work = next_real(cursor);
    record->learnt.load = next_real(cursor);
}

static void parents_load(cursor_t *cursor, record_t *record)
{
    record->parents.job = next_wide(cursor);
    record->parents.task = next_number(cursor);

    const Pb__Parents *parents = column_message(cursor->store, cursor->row, cursor->column,
                                                &cursor->arena, &pb__parents__descriptor);

    record->parents.tasks = parents ? parents->tasks : NULL;
    record->parents.count = parents ? (uint32_t)parents->n_tasks : 0;
}

#define ROWS_OF_JOBS(table)                                                                        \
    " FROM jobs CROSS JOIN " table                                                                 \
    " AS t ON t.id BETWEEN jobs.id << 32 AND (jobs.id << 32) + 0xffffffff"

static const struct {
    record_kind_t kind;
    const char *query;
    void (*load)(cursor_t *cursor, record_t *record);
} tables[] = {
    {RECORD_CLUSTER, "SELECT database, last_job, paused FROM cluster", cluster_load},
    {RECORD_USER, "SELECT * FROM users ORDER BY id", user_load},
    {RECORD_KEY, "SELECT * FROM keys", key_load},
    {RECORD_WORKER, "SELECT * FROM workers ORDER BY id", worker_load},
    {RECORD_JOB_NEW,
     "SELECT jobs.*, key, owner, submitted_at, has_items, options FROM jobs JOIN submissions"
     " USING (id) ORDER BY id",
     job_load},
    {RECORD_SPAN, "SELECT * FROM spans", span_load},
    {RECORD_BLAME, "SELECT * FROM blames", blame_load},
    {RECORD_SETBACK, "SELECT * FROM setbacks", setback_load},
    {RECORD_OVERRIDE, "SELECT * FROM overrides ORDER BY job, first", override_load},
    {RECORD_MARK, "SELECT * FROM marks", mark_load},
    {RECORD_USAGE, "SELECT * FROM usage", usage_load},
    {RECORD_KIND, "SELECT * FROM kinds", kind_load},
    {RECORD_NOTE,
     "SELECT jobs.id, t.id & 0xffffffff, to_task, size, own" ROWS_OF_JOBS(
         "notes") " WHERE last_note > 0",
     note_load},
    {RECORD_PARENTS,
     "SELECT jobs.id, t.id & 0xffffffff, t.tasks" ROWS_OF_JOBS(
         "parents") " WHERE succeeded < total",
     parents_load},
};

bool store_load(store_t *self, record_sink_t *sink, void *context, fault_t *fault)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        sqlite3_stmt *row = sql_query(self, tables[i].query, NO_VALUES);

        while (sql_row(self, row)) {
            cursor_t cursor = {.store = self, .row = row};
            record_t record;

            memset(&record, 0, sizeof record);
            record.kind = tables[i].kind;
            tables[i].load(&cursor, &record);
            if (!self->failed)
                sink(context, &record);
            arena_clear(&cursor.arena);
        }
    }
    return sql_outcome(self, fault);
}
