/* Reads all of a backup's copy of the database, which the manager itself never does. */
#include "jobmanager/store/sql.h"

#include <stdlib.h>
#include <string.h>

/* The job that a row belongs to, in SQL. NULL if its loss costs nobody's work. */
static const char *job_column(const table_t *table)
{
    static const char *const by_task[] = {"items", "tasks", "parents", "notes"};
    static const char *const by_job[] = {"spans", "setbacks", "overrides", "marks"};

    for (size_t i = 0; i < COUNT_OF(by_task); i++)
        if (strcmp(table->name, by_task[i]) == 0)
            return "id >> 32";
    for (size_t i = 0; i < COUNT_OF(by_job); i++)
        if (strcmp(table->name, by_job[i]) == 0)
            return "job";
    return strcmp(table->name, "jobs") == 0 || strcmp(table->name, "submissions") == 0 ? "id"
                                                                                       : NULL;
}

static int number_keep(void *number, int count, char **values, char **names)
{
    (void)count;
    (void)names;
    *(int64_t *)number = strtoll(values[0] ?: "0", NULL, 10);
    return 0;
}

/* The first job that has a bad row there, 0 for a row that all share, or -1. */
static int64_t table_audit(store_t *store, const table_t *table)
{
    const char *job = table->use == TABLE_SHARED ? "0" : job_column(table);
    int64_t found = -1;

    if (!job)
        return found;

    char *columns = summed_columns(store, table->name);
    char *query = mem_format("SELECT %s FROM %s WHERE sum IS NOT checksum(%s) AND (%d OR %s IN"
                             " (SELECT id FROM jobs UNION SELECT id FROM submissions)) LIMIT 1",
                             job, table->name, columns, table->use == TABLE_SHARED, job);

    if (sqlite3_exec(store->db, query, number_keep, &found, NULL) != SQLITE_OK)
        found = 0;
    free(query);
    free(columns);
    return found;
}

bool store_audit(const char *path, uint64_t *job)
{
    fault_t ignored;
    store_t *store = store_connect(path, NULL, &ignored);
    int64_t found = store && pages_are_whole(store, NULL) ? -1 : 0;

    for (const table_t *table = TABLES; found < 0 && table->name; table++)
        found = table_audit(store, table);
    if (found < 0)
        found =
            sql_number(store, "SELECT id FROM submissions WHERE spec_sum IS NOT checksum(id, spec)",
                       NO_VALUES)
                ?: -1;
    store_close(&store);
    *job = (uint64_t)MAX(found, 0);
    return found < 0;
}

static void row_yield_streams(sqlite3_stmt *row, stream_sink_t *sink, void *context)
{
    enum {
        OWNER,
        KEY,
        TASK,
        ATTEMPT,
        STREAMS
    };
    job_folder_t folder = {.owner = (uint32_t)sqlite3_column_int64(row, OWNER)};
    const void *key = sqlite3_column_blob(row, KEY);

    if (sqlite3_column_bytes(row, KEY) != JOB_KEY_SIZE)
        return;
    memcpy(&folder.key, key, JOB_KEY_SIZE);
    for (int s = 0; s < PB__STREAM__NOTE; s++)
        if (sqlite3_column_type(row, STREAMS + s) == SQLITE_INTEGER &&
            sqlite3_column_int64(row, STREAMS + s) > 0)
            sink(context, &folder, (uint32_t)sqlite3_column_int64(row, TASK),
                 (uint32_t)sqlite3_column_int64(row, ATTEMPT), (Pb__Stream)s);
}

void store_list_streams(const char *path, stream_sink_t *sink, void *context)
{
    fault_t ignored;
    store_t *store = store_connect(path, NULL, &ignored);

    if (!store)
        return;

    sqlite3_stmt *row = sql_query(
        store,
        "SELECT owner, key, tasks.id & 0xffffffff, attempt, stdout, stderr, value, files"
        " FROM tasks CROSS JOIN submissions s ON s.id = tasks.id >> 32 WHERE 'integer' IN"
        " (typeof(stdout), typeof(stderr), typeof(value), typeof(files)) AND " TASK_HAS_ENDED,
        NO_VALUES);

    while (sql_row(store, row))
        row_yield_streams(row, sink, context);
    sqlite3_reset(row);
    store_close(&store);
}
