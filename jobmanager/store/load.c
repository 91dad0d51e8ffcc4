/* Reads the state back as records. It never touches `tasks`, so history costs a restart nothing. */
#include "common/base/log.h"
#include "jobmanager/store/sql.h"

#include <string.h>

/* Takes the columns of a sound row in order. */
typedef struct {
    value_t values[COLUMNS_LIMIT];
    int column;
    arena_t arena;
} cursor_t;

typedef struct {
    store_t *store;
    record_sink_t *sink;
    void *context;
    uint32_t users;
} loader_t;

static int64_t next_signed(cursor_t *cursor)
{
    return cursor->values[cursor->column++].number;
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
    const value_t *value = &cursor->values[cursor->column++];

    return value->kind == VALUE_REAL ? value->real : 0;
}

static char *next_text(cursor_t *cursor)
{
    return (char *)cursor->values[cursor->column++].bytes;
}

static void next_bytes(cursor_t *cursor, void *out, size_t size)
{
    const value_t *value = &cursor->values[cursor->column++];

    memcpy(out, value->bytes, MIN(size, (size_t)value->number));
}

static void cluster_load(cursor_t *cursor, record_t *record)
{
    record->cluster.database = next_wide(cursor);
    cursor->column++; /* the secret key */
    record->cluster.last_job = next_wide(cursor);
    record->cluster.paused = next_number(cursor);
}

static void user_load(cursor_t *cursor, record_t *record)
{
    record->user.id = next_number(cursor);
    record->user.name = next_text(cursor);
    record->user.run_as = next_text(cursor);
    record->user.pool = next_number(cursor);
    record->user.origin = next_wide(cursor);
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
    row->confirmed_in = next_wide(cursor);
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

static uint64_t terms_load(cursor_t *cursor, job_terms_t *terms)
{
    uint64_t id = next_wide(cursor);

    next_bytes(cursor, &terms->key, JOB_KEY_SIZE);
    terms->owner = next_number(cursor);
    terms->submitted_at = next_signed(cursor);
    terms->has_items = next_number(cursor);
    cursor->column++; /* the name, which the options have too */

    const Pb__JobOptions *options = value_message(&cursor->values[cursor->column], &cursor->arena,
                                                  &pb__job_options__descriptor);

    terms->options = options ? *options : (Pb__JobOptions)PB__JOB_OPTIONS__INIT;
    return id;
}

static void job_load(cursor_t *cursor, job_row_t *row)
{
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
    row->owner = next_number(cursor);
    row->extra_rows = next_number(cursor);
    row->kept = next_number(cursor);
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
    row->speculated = next_number(cursor);
}

static void blame_load(cursor_t *cursor, record_t *record)
{
    record->blame.job = next_wide(cursor);
    record->blame.worker = next_number(cursor);
    record->blame.reason = next_number(cursor);
    record->blame.code = next_number(cursor);
    record->blame.unproven = next_number(cursor);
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
    uint64_t id = next_wide(cursor);

    record->note.row.job = id >> 32;
    record->note.row.number = (uint32_t)id;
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
    uint64_t id = next_wide(cursor);
    const Pb__Parents *parents =
        value_message(&cursor->values[cursor->column], &cursor->arena, &pb__parents__descriptor);

    record->parents.job = id >> 32;
    record->parents.task = (uint32_t)id;
    record->parents.tasks = parents ? parents->tasks : NULL;
    record->parents.count = parents ? (uint32_t)parents->n_tasks : 0;
}

typedef struct {
    record_kind_t kind;
    const char *query;
    void (*load)(cursor_t *cursor, record_t *record);
} source_t;

static const source_t shared[] = {
    {RECORD_CLUSTER, "SELECT * FROM cluster", cluster_load},
    {RECORD_USER, "SELECT * FROM users ORDER BY id", user_load},
    {RECORD_KEY, "SELECT * FROM keys", key_load},
};

static const source_t others[] = {
    {RECORD_WORKER, "SELECT * FROM workers ORDER BY id", worker_load},
    {RECORD_SPAN, "SELECT * FROM spans", span_load},
    {RECORD_BLAME, "SELECT * FROM blames", blame_load},
    {RECORD_SETBACK, "SELECT * FROM setbacks", setback_load},
    {RECORD_OVERRIDE, "SELECT * FROM overrides ORDER BY job, first", override_load},
    {RECORD_MARK, "SELECT * FROM marks", mark_load},
    {RECORD_USAGE, "SELECT * FROM usage", usage_load},
    {RECORD_KIND, "SELECT * FROM kinds", kind_load},
    {RECORD_NOTE, "SELECT * FROM notes", note_load},
    {RECORD_PARENTS, "SELECT * FROM parents", parents_load},
};

/* Users are numbered in order, and each has a key, so one that is missing shows. */
static bool record_fits(loader_t *loader, const record_t *record)
{
    if (record->kind == RECORD_USER)
        return record->user.id == ++loader->users;
    return record->kind != RECORD_KEY || record->key.user <= loader->users;
}

/* Returns how many rows it left out. */
static size_t source_load(loader_t *loader, const source_t *source)
{
    sqlite3_stmt *row = sql_query(loader->store, source->query, NO_VALUES);
    size_t bad = 0;

    while (sql_row(loader->store, row)) {
        cursor_t cursor = {0};
        record_t record;
        bool sound = row_read(row, cursor.values);

        memset(&record, 0, sizeof record);
        record.kind = source->kind;
        if (sound)
            source->load(&cursor, &record);
        if (sound && record_fits(loader, &record))
            loader->sink(loader->context, &record);
        else
            bad++;
        arena_clear(&cursor.arena);
    }
    return bad;
}

#define SUBMISSIONS                                                                                \
    "SELECT id, key, owner, submitted_at, has_items, name, options, sum FROM submissions"

/* What is known of a job that has only one of its two rows is enough to show and destroy it. */
static void job_yield(loader_t *loader, cursor_t *job, cursor_t *submission)
{
    job_terms_t terms = {.options = PB__JOB_OPTIONS__INIT};
    record_t record = {RECORD_JOB_NEW, .new_job.terms = &terms};
    job_row_t *row = &record.new_job.row;

    if (submission)
        row->id = row->rank = terms_load(submission, &terms);
    row->owner = terms.owner;
    if (job)
        job_load(job, row);
    terms.owner = row->owner;
    if (!submission)
        memcpy(&terms.key, &row->id, sizeof row->id);
    if (!job || !submission)
        row->stop = STOP_BROKEN;
    loader->sink(loader->context, &record);
    if (submission)
        arena_clear(&submission->arena);
}

static bool cursor_next(store_t *store, sqlite3_stmt *row, cursor_t *cursor)
{
    cursor->column = 0;
    return sql_sound_row(store, row, cursor->values);
}

static void jobs_load(loader_t *loader)
{
    store_t *store = loader->store;
    sqlite3_stmt *jobs = sql_query(store, "SELECT * FROM jobs ORDER BY id", NO_VALUES);
    sqlite3_stmt *submissions = sql_query(store, SUBMISSIONS " ORDER BY id", NO_VALUES);
    cursor_t job = {0}, submission = {0};
    bool more_jobs = cursor_next(store, jobs, &job);
    bool more_submissions = cursor_next(store, submissions, &submission);

    while (more_jobs || more_submissions) {
        int64_t id = MIN(more_jobs ? job.values[0].number : INT64_MAX,
                         more_submissions ? submission.values[0].number : INT64_MAX);
        bool has_job = more_jobs && job.values[0].number == id;
        bool has_submission = more_submissions && submission.values[0].number == id;

        job_yield(loader, has_job ? &job : NULL, has_submission ? &submission : NULL);
        if (has_job)
            more_jobs = cursor_next(store, jobs, &job);
        if (has_submission)
            more_submissions = cursor_next(store, submissions, &submission);
    }
}

static void shared_load(loader_t *loader)
{
    for (const table_t *table = TABLES; table->name; table++)
        if (table->use == TABLE_SHARED && !pages_are_whole(loader->store, table->name))
            sql_fail(loader->store, DISK_DAMAGED, "a page of the users or keys is malformed");
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (source_load(loader, &shared[i]))
            sql_fail(loader->store, DISK_DAMAGED,
                     "a user or a key is missing or fails its checksum");
}

static void record_ignore(void *context, const record_t *record)
{
    (void)context;
    (void)record;
}

bool shared_rows_check(store_t *store, fault_t *fault)
{
    shared_load(&(loader_t){store, record_ignore, NULL, 0});
    return sql_outcome(store, fault);
}

bool store_load(store_t *self, record_sink_t *sink, void *context, fault_t *fault)
{
    loader_t loader = {self, sink, context, 0};
    size_t bad = 0;

    shared_load(&loader);
    for (const table_t *table = TABLES; table->name && !self->failed; table++)
        if (table->use == TABLE_LOADED && !pages_are_whole(self, table->name) && !pages_mend(self))
            sql_fail(self, DISK_DAMAGED, "it has a malformed page");
    jobs_load(&loader);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        bad += source_load(&loader, &others[i]);
    if (bad)
        log_fault("rows of the database are damaged, and were left out: %zu", bad);
    return sql_outcome(self, fault);
}
