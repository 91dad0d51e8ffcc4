/* Reads the state back as records. It never touches `tasks`, so history costs a restart nothing. */
#include "common/base/log.h"
#include "jobmanager/store/tables.h"

#include <string.h>

typedef struct {
    store_t *store;
    record_sink_t *sink;
    void *context;
    uint32_t users;
} loader_t;

/* These three are for tables whose rows are not simply those of their records. */
static bool cluster_load(sqlite3_stmt *rows, record_t *record, arena_t *arena)
{
    stored_cluster_t stored = {0};
    bool sound = row_load(&CLUSTER_TABLE, rows, &stored);

    (void)arena;
    record->cluster = stored.state;
    return sound;
}

static bool note_load(sqlite3_stmt *rows, record_t *record, arena_t *arena)
{
    stored_note_t stored = {0};
    bool sound = row_load(&NOTES_TABLE, rows, &stored);

    (void)arena;
    record->note.row = stored.row;
    record->note.row.job = (uint64_t)stored.id >> 32;
    record->note.row.number = (uint32_t)stored.id;
    return sound;
}

static bool parents_load(sqlite3_stmt *rows, record_t *record, arena_t *arena)
{
    stored_message_t stored;

    if (!row_load(&PARENTS_TABLE, rows, &stored))
        return false;

    const Pb__Parents *parents = blob_decode(stored.message, arena, &pb__parents__descriptor);

    record->parents.job = (uint64_t)stored.id >> 32;
    record->parents.task = (uint32_t)stored.id;
    record->parents.tasks = parents ? parents->tasks : NULL;
    record->parents.count = parents ? (uint32_t)parents->n_tasks : 0;
    return true;
}

typedef struct {
    record_kind_t kind;
    const table_t *table;
    const char *order;
    bool (*load)(sqlite3_stmt *rows, record_t *record, arena_t *arena); /* may be NULL */
} source_t;

static const source_t shared[] = {
    {RECORD_CLUSTER, &CLUSTER_TABLE, "", cluster_load},
    {RECORD_USER, &USERS_TABLE, "ORDER BY id", NULL},
    {RECORD_KEY, &KEYS_TABLE, "", NULL},
};

static const source_t others[] = {
    {RECORD_WORKER, &WORKERS_TABLE, "ORDER BY id", NULL},
    {RECORD_SPAN, &SPANS_TABLE, "", NULL},
    {RECORD_BLAME, &BLAMES_TABLE, "", NULL},
    {RECORD_UNSUCCESSFUL, &SETBACKS_TABLE, "", NULL},
    {RECORD_OVERRIDE, &OVERRIDES_TABLE, "ORDER BY job, first", NULL},
    {RECORD_MARK, &MARKS_TABLE, "", NULL},
    {RECORD_USAGE, &USAGE_TABLE, "", NULL},
    {RECORD_KIND, &KINDS_TABLE, "", NULL},
    {RECORD_HELD, &HELD_TABLE, "", NULL},
    {RECORD_CHECKPOINT, &CHECKPOINTS_TABLE, "", NULL},
    {RECORD_NOTE, &NOTES_TABLE, "", note_load},
    {RECORD_PARENTS, &PARENTS_TABLE, "", parents_load},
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
    sqlite3_stmt *rows = rows_select(loader->store, source->table, source->order, NO_VALUES);
    size_t bad = 0;

    while (sql_row(loader->store, rows)) {
        arena_t arena = {0};
        record_t record;
        void *row = &record.user; /* every kind of row begins there, in the union */

        memset(&record, 0, sizeof record);
        record.kind = source->kind;

        bool sound =
            source->load ? source->load(rows, &record, &arena) : row_load(source->table, rows, row);

        if (sound && record_fits(loader, &record))
            loader->sink(loader->context, &record);
        else
            bad++;
        arena_clear(&arena);
    }
    return bad;
}

static job_terms_t terms_from(const stored_submission_t *submission, arena_t *arena)
{
    const Pb__JobOptions *options =
        blob_decode(submission->options, arena, &pb__job_options__descriptor);
    job_terms_t terms = submission->terms;

    terms.options = options ? *options : (Pb__JobOptions)PB__JOB_OPTIONS__INIT;
    return terms;
}

/* What is known of a job that has only one of its two rows is enough to show and destroy it. */
static void job_yield(loader_t *loader, const job_row_t *job, const stored_submission_t *submission)
{
    arena_t arena = {0};
    job_terms_t terms = {.options = PB__JOB_OPTIONS__INIT};
    record_t record = {RECORD_JOB_NEW, .new_job.terms = &terms};
    job_row_t *row = &record.new_job.row;

    if (submission) {
        terms = terms_from(submission, &arena);
        row->id = row->rank = submission->id;
    }
    row->owner = terms.owner;
    if (job)
        *row = *job;
    terms.owner = row->owner;
    if (!submission)
        memcpy(&terms.key, &row->id, sizeof row->id);
    if (!job || !submission)
        row->stop = STOP_BROKEN;
    loader->sink(loader->context, &record);
    arena_clear(&arena);
}

static void jobs_load(loader_t *loader)
{
    store_t *store = loader->store;
    sqlite3_stmt *jobs = rows_select(store, &JOBS_TABLE, "ORDER BY id", NO_VALUES);
    sqlite3_stmt *submissions = rows_select(store, &SUBMISSIONS_TABLE, "ORDER BY id", NO_VALUES);
    job_row_t job = {0};
    stored_submission_t submission = {0};
    bool more_jobs = row_next(store, &JOBS_TABLE, jobs, &job);
    bool more_submissions = row_next(store, &SUBMISSIONS_TABLE, submissions, &submission);

    while (more_jobs || more_submissions) {
        uint64_t id =
            MIN(more_jobs ? job.id : UINT64_MAX, more_submissions ? submission.id : UINT64_MAX);
        bool has_job = more_jobs && job.id == id;
        bool has_submission = more_submissions && submission.id == id;

        job_yield(loader, has_job ? &job : NULL, has_submission ? &submission : NULL);
        if (has_job)
            more_jobs = row_next(store, &JOBS_TABLE, jobs, &job);
        if (has_submission)
            more_submissions = row_next(store, &SUBMISSIONS_TABLE, submissions, &submission);
    }
}

static void shared_load(loader_t *loader)
{
    for (size_t i = 0; TABLES[i]; i++)
        if (TABLES[i]->use == TABLE_SHARED && !pages_are_whole(loader->store, TABLES[i]->name))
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
    for (size_t i = 0; TABLES[i] && !self->failed; i++)
        if (TABLES[i]->use == TABLE_LOADED && !pages_are_whole(self, TABLES[i]->name) &&
            !pages_repair(self))
            sql_fail(self, DISK_DAMAGED, "it has a malformed page");
    jobs_load(&loader);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        bad += source_load(&loader, &others[i]);
    if (bad)
        log_fault("rows of the database are damaged, and were left out: %zu", bad);
    return sql_outcome(self, fault);
}
