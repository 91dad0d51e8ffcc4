/* The tables. The rows are those of core/record.h; times are microseconds since the epoch. */
#include "jobmanager/store/sql.h"

#include <stdlib.h>
#include <string.h>

/* Step N takes a database from user_version N to N + 1. A released step never changes. */
static const char *const migrations[] = {
    "CREATE TABLE cluster (database, secret_key, last_job, paused);"
    "CREATE TABLE users (id INTEGER PRIMARY KEY, name, run_as, pool);"
    "CREATE TABLE keys (key PRIMARY KEY, user, role, token, revoked, uses, expires_at)"
    " WITHOUT ROWID;"
    "CREATE TABLE workers (id INTEGER PRIMARY KEY, name, host, key, scope, incarnation, slots,"
    " presence, left_at, drained, speed, gpu_speed);"

    /* What never changes lies apart from what every commit rewrites. */
    "CREATE TABLE submissions (id INTEGER PRIMARY KEY, key, owner, submitted_at, has_items,"
    " name, options, spec);"
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, rank, total, cursor, succeeded, failed, cancelled,"
    " widest_item, held, open, staged, stop, started_at, ended_at, delivered_at, last_request,"
    " skipped, last_note, released, cloned);"
    "CREATE TABLE spans (job, last, first, state, attempt, worker, failures, losses, trial, tries,"
    " suspect, gpus, card_parts, extra, twinned, PRIMARY KEY (job, last)) WITHOUT ROWID;"
    "CREATE TABLE blames (job, worker, reason, code, PRIMARY KEY (job, worker)) WITHOUT ROWID;"
    "CREATE TABLE causes (job, reason, code, pattern, count, task,"
    " PRIMARY KEY (job, reason, code, pattern)) WITHOUT ROWID;"
    "CREATE TABLE setbacks (job, skipped, first, last, PRIMARY KEY (job, skipped, first))"
    " WITHOUT ROWID;"
    "CREATE TABLE overrides (job, first, last, timeout, has_retries, retries,"
    " PRIMARY KEY (job, first)) WITHOUT ROWID;"
    "CREATE TABLE marks (job, reader, who, reached, PRIMARY KEY (job, reader, who)) WITHOUT ROWID;"
    "CREATE TABLE usage (user INTEGER PRIMARY KEY, tasks, slot_time, cpu_time, gpu_time, recent, "
    "at);"
    "CREATE TABLE kinds (owner, kind, work, load, PRIMARY KEY (owner, kind)) WITHOUT ROWID;"
    "CREATE TABLE destroyed (job INTEGER PRIMARY KEY);"

    /* Keyed by job << 32 | task: of a chunk of items, its last task. A stream is its bytes, or the
     * size of a stored file. */
    "CREATE TABLE items (id INTEGER PRIMARY KEY, items);"
    "CREATE TABLE tasks (id INTEGER PRIMARY KEY, attempt, reason, code, worker, ended_at, duration,"
    " stdout, stderr, value, files, note, cpu_time, peak_memory);"
    "CREATE TABLE parents (id INTEGER PRIMARY KEY, tasks);"
    "CREATE TABLE notes (id INTEGER PRIMARY KEY, to_task, size, own, note);"
    "CREATE TABLE attempts (id, attempt, reason, code, worker, ended_at, duration, note,"
    " PRIMARY KEY (id, attempt)) WITHOUT ROWID;"

    "CREATE VIEW results AS SELECT tasks.id >> 32 AS job, tasks.id & 0xffffffff AS task, attempt,"
    " reason, code, workers.name AS worker, ended_at, duration, cpu_time, peak_memory,"
    " stdout, stderr, value, note"
    " FROM tasks LEFT JOIN workers ON workers.id = tasks.worker"
    " WHERE tasks.id & 0xffffffff <= (SELECT total FROM jobs WHERE id = tasks.id >> 32)"
    " AND " TASK_HAS_ENDED ";",
};

static void identity_read(store_t *store, identity_t *identity)
{
    sqlite3_stmt *row = sql_query(store, "SELECT database, secret_key FROM cluster", NO_VALUES);

    if (sql_row(store, row) && sqlite3_column_bytes(row, 1) == KEY_SIZE) {
        identity->database = (uint64_t)sqlite3_column_int64(row, 0);
        memcpy(&identity->secret_key, sqlite3_column_blob(row, 1), KEY_SIZE);
    } else {
        sql_fail(store, "it holds no manager's key");
    }
    sqlite3_reset(row);
}

static void schema_migrate(store_t *store, size_t from, const identity_t *identity)
{
    char *stamp = mem_format("PRAGMA user_version = %zu", COUNT_OF(migrations));

    sql_script(store, "BEGIN");
    for (size_t step = from; step < COUNT_OF(migrations); step++)
        sql_script(store, migrations[step]);
    if (from == 0)
        sql_run(store, "INSERT INTO cluster VALUES (?, ?, 0, 0)",
                VALUES(NUMBER(identity->database), BLOB(&identity->secret_key, KEY_SIZE)));
    sql_script(store, stamp);
    sql_script(store, "COMMIT");
    free(stamp);
}

/* A manager that was killed may have left a commit in the log and not yet on disk. This one will
 * speak of it, so it has to outlast a power cut. */
static void log_sync(store_t *store)
{
    sqlite3_file *log = NULL;

    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    if (log && log->pMethods && log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) != SQLITE_OK)
        sql_fail(store, "its log cannot be synced");
}

bool schema_prepare(store_t *store, identity_t *identity, fault_t *fault)
{
    size_t version = (size_t)sql_number(store, "PRAGMA user_version", NO_VALUES);

    if (version > COUNT_OF(migrations))
        sql_fail(store, "a newer jobmanager wrote it: upgrade this one");

    /* auto_vacuum takes effect only before the first write. */
    if (version == 0)
        sql_script(store, "PRAGMA auto_vacuum = INCREMENTAL");
    sql_script(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                      "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
                      "PRAGMA journal_size_limit = 16777216");
    if (version < COUNT_OF(migrations))
        schema_migrate(store, version, identity);
    identity_read(store, identity);
    log_sync(store);
    return sql_outcome(store, fault);
}
