/* The steps that make the tables, whose rows tables.c describes; times are microseconds since the
 * epoch. */
#include "jobmanager/store/tables.h"

#include <stdlib.h>
#include <string.h>

static const char first_tables[] =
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
    " AND " TASK_HAS_ENDED ";";

/* The one text that a query gives, to free(). */
static char *text_take(store_t *store, sqlite3_stmt *row)
{
    char *text = mem_string(sql_row(store, row) ? (char *)sqlite3_column_text(row, 0) ?: "" : "");

    sqlite3_reset(row);
    return text;
}

static void sums_add(store_t *store)
{
    sqlite3_stmt *row =
        sql_query(store,
                  "SELECT group_concat('ALTER TABLE ' || name || ' ADD sum', ';')"
                  " FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
                  NO_VALUES);
    char *changes = text_take(store, row);

    sql_script(store, changes);
    free(changes);
}

/* A job's owner is in two rows, so that either may be lost. A spec has a checksum of its own, so
 * that its job's results outlast it. */
static const char checksums[] =
    "ALTER TABLE cluster ADD tables_sum;"
    "ALTER TABLE submissions ADD spec_sum;"
    "ALTER TABLE users ADD origin; UPDATE users SET origin = (SELECT database FROM cluster);"
    "ALTER TABLE keys ADD confirmed_in; UPDATE keys SET confirmed_in = 0;"
    "ALTER TABLE blames ADD unproven; UPDATE blames SET unproven = 0;"
    "ALTER TABLE jobs ADD owner; ALTER TABLE jobs ADD extra_rows; ALTER TABLE jobs ADD kept;"
    "ALTER TABLE jobs ADD cut_off; ALTER TABLE jobs ADD reopening;"
    "UPDATE jobs SET reopening = 0, cut_off = stop = 5;" /* STOP_FEEDER */
    "UPDATE jobs SET kept = 0, owner = (SELECT owner FROM submissions WHERE id = jobs.id),"
    " extra_rows = (SELECT count(*) FROM overrides WHERE job = jobs.id)"
    " + (SELECT count(*) FROM marks WHERE job = jobs.id)"
    " + (SELECT count(*) FROM notes WHERE id BETWEEN jobs.id << 32 AND jobs.id << 32 | 0xffffffff)"
    " + (SELECT count(*) FROM parents WHERE id BETWEEN jobs.id << 32"
    " AND jobs.id << 32 | 0xffffffff);";

static const char held_results[] =
    "ALTER TABLE spans ADD raised_memory DEFAULT 0; ALTER TABLE tasks ADD raised_memory DEFAULT 0;"
    "ALTER TABLE attempts ADD raised_memory DEFAULT 0;"

    /* Apart from `attempts`, in which each search would read these long rows whole. */
    "CREATE TABLE outputs (id, attempt, dropped, stdout, stderr, sum, PRIMARY KEY (id, attempt));"
    "CREATE TABLE checkpoints (job, task, attempt, stream, size, earlier_attempt, earlier_stream,"
    " earlier_size, saved_at, sum, PRIMARY KEY (job, task)) WITHOUT ROWID;"
    "ALTER TABLE cluster ADD epoch DEFAULT 0;"
    "ALTER TABLE jobs ADD reused DEFAULT 0;"
    "ALTER TABLE workers ADD node DEFAULT x'';"
    "CREATE TABLE inputs (id INTEGER PRIMARY KEY, key, item, base, repeat, upstream, taken_from,"
    " why, sum);"
    "CREATE INDEX inputs_by_key ON inputs (key);"
    "CREATE INDEX inputs_by_item ON inputs (id >> 32, item, base, repeat);"
    "CREATE TABLE held (job, task, stream, state, attempt, made_by, worker, size, digest,"
    " fingerprint, other_streams, losses, depended_on, unwanted, shown, sum,"
    " PRIMARY KEY (job, task, stream)) WITHOUT ROWID;";

#define OF_THE_JOB " WHERE id BETWEEN jobs.id << 32 AND jobs.id << 32 | 0xffffffff)"
#define BYTES_IN(column) " + iif(typeof(" column ") = 'blob', length(" column "), 0)"

static const char job_sizes[] =
    "ALTER TABLE jobs ADD bytes; UPDATE jobs SET bytes = CAST("
    "(SELECT total(96 + length(spec)) FROM submissions WHERE id = jobs.id)"
    " + (SELECT total(length(items)) FROM items" OF_THE_JOB " + (SELECT total(48" BYTES_IN("stdout")
        BYTES_IN("stderr") BYTES_IN("value") BYTES_IN("files")
            BYTES_IN("note") ") FROM tasks" OF_THE_JOB " AS INTEGER);";

static const char histories[] =
    "ALTER TABLE keys ADD made_by; UPDATE keys SET made_by = zeroblob(32);"
    "ALTER TABLE keys ADD made_at DEFAULT 0; ALTER TABLE keys ADD used_at DEFAULT 0;"
    "ALTER TABLE keys ADD host DEFAULT ''; ALTER TABLE keys ADD used_from DEFAULT '';"
    "ALTER TABLE keys ADD revoked_alone DEFAULT 0;"
    "ALTER TABLE workers ADD failure DEFAULT ''; ALTER TABLE workers ADD failed_at DEFAULT 0;"
    "ALTER TABLE workers ADD failing DEFAULT 0; ALTER TABLE workers ADD forgotten DEFAULT 0;";

/* Step N takes a database from user_version N to N + 1. A released step never changes.
 *
 * A step that adds a column need not mind checksums: sums_renew sees to them.
 *
 * To rewrite what rows hold, add a step with a `rewrite` function. It runs in the migration's one
 * transaction, uses plain UPDATEs, and reports an error with sql_fail. The checksums of a
 * database from before FIRST_WITH_CHECKSUMS are computed after the last step. */
static const struct {
    const char *sql;
    void (*rewrite)(store_t *store);
} migrations[] = {
    {first_tables, NULL}, {checksums, sums_add}, {NULL, digests_migrate},
    {held_results, NULL}, {job_sizes, NULL},     {histories, NULL},
};

#define FIRST_WITH_CHECKSUMS 2

void schema_create(store_t *store, size_t from_version)
{
    char *stamp = mem_format("PRAGMA user_version = %zu", COUNT_OF(migrations));

    for (size_t step = from_version; step < COUNT_OF(migrations); step++) {
        sql_script(store, migrations[step].sql ?: "");
        if (migrations[step].rewrite)
            migrations[step].rewrite(store);
    }
    sql_script(store, stamp);
    free(stamp);
}

/* Of the tables' definitions, in which one changed byte can turn every row into
 * nonsense. */
static int64_t tables_checksum(store_t *store)
{
    int64_t sum = 0;

    for (size_t i = 0; TABLES[i]; i++)
        sum = sql_number(store, "SELECT checksum(?, sql) FROM sqlite_master WHERE name = ?",
                         VALUES(NUMBER(sum), TEXT(TABLES[i]->name)));
    return sum;
}

void tables_sum_store(store_t *store)
{
    static const update_t update = {&CLUSTER_TABLE, .columns = {"tables_sum"}};

    rows_update(store, &update, VALUES(NUMBER(tables_checksum(store))));
}

/* The columns that `sum` covers in the database as it is now, to free(). */
static char *summed_columns(store_t *store, const char *table)
{
    return text_take(store, sql_query(store,
                                      "SELECT group_concat(name, ', ') FROM pragma_table_info(?)"
                                      " WHERE name NOT IN ('sum', 'spec', 'spec_sum')",
                                      VALUES(TEXT(table))));
}

/* `before` is what the checksums covered, or NULL if there were none. A bad row stays bad. */
static void sums_renew(store_t *store, const table_t *table, const char *before)
{
    char *columns = table_columns(table);
    bytes_t update = {0};

    bytes_format(&update, "UPDATE %s SET sum = checksum(%s)", table->name, columns);
    if (before)
        bytes_format(&update, " WHERE sum IS checksum(%s)", before);
    if (!before || strcmp(before, columns) != 0)
        sql_script(store, (char *)update.at);
    free(update.at);
    free(columns);
}

static void identity_read(store_t *store, identity_t *identity)
{
    int64_t tables_sum = tables_checksum(store);
    sqlite3_stmt *rows = rows_select(store, &CLUSTER_TABLE, "", NO_VALUES);
    stored_cluster_t cluster;

    if (!row_next(store, &CLUSTER_TABLE, rows, &cluster))
        sql_fail(store, DISK_DAMAGED, "the manager's key fails its checksum");
    else if (cluster.tables_sum != tables_sum)
        sql_fail(store, DISK_DAMAGED, "the tables' definitions fail their checksum");
    else
        *identity = (identity_t){cluster.state.database, cluster.secret_key};
    sqlite3_reset(rows);
}

static void schema_migrate(store_t *store, size_t from, const identity_t *identity)
{
    VECTOR(char *) summed = {0};

    sql_script(store, "BEGIN");
    for (size_t i = 0; TABLES[i]; i++)
        VECTOR_PUSH(summed,
                    from >= FIRST_WITH_CHECKSUMS ? summed_columns(store, TABLES[i]->name) : NULL);
    schema_create(store, from);
    if (from == 0)
        row_write(store, &CLUSTER_TABLE,
                  &(stored_cluster_t){.state.database = identity->database,
                                      .secret_key = identity->secret_key});
    if (from < FIRST_WITH_CHECKSUMS)
        sql_script(store, "UPDATE submissions SET spec_sum = checksum(id, spec)");
    for (size_t i = 0; i < summed.count; i++) {
        sums_renew(store, TABLES[i], summed.at[i] && *summed.at[i] ? summed.at[i] : NULL);
        free(summed.at[i]);
    }
    free(summed.at);
    tables_sum_store(store);
    sql_script(store, "COMMIT");
}

/* A manager that was killed may have left a commit in the log and not yet on disk. This one will
 * speak of it, so it has to outlast a power cut. */
static void log_sync(store_t *store)
{
    sqlite3_file *log = NULL;

    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    if (log && log->pMethods && log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) != SQLITE_OK)
        sql_fail(store, DISK_FAILING, "its log cannot be synced");
}

bool schema_prepare(store_t *store, identity_t *identity, fault_t *fault)
{
    size_t version = (size_t)sql_number(store, "PRAGMA user_version", NO_VALUES);

    if (version > COUNT_OF(migrations))
        return fault_set(fault, FAULT_FAILED,
                         "cannot use the database '%s': a newer jobmanager wrote it, so upgrade "
                         "this one. If none did, it is damaged: " RESTORE_ADVICE,
                         sqlite3_db_filename(store->db, "main"));

    /* auto_vacuum takes effect only before the first write. */
    if (version == 0)
        sql_script(store, "PRAGMA auto_vacuum = INCREMENTAL");
    sql_script(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                      "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
                      "PRAGMA journal_size_limit = 16777216; PRAGMA cell_size_check = ON");
    if (version < COUNT_OF(migrations))
        schema_migrate(store, version, identity);
    identity_read(store, identity);
    log_sync(store);
    return sql_outcome(store, fault);
}
