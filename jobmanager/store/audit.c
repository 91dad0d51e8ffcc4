/* Reads all of a backup's copy of the database, which the manager itself never does. */
#include "jobmanager/store/tables.h"

#include <stdlib.h>
#include <string.h>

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
    const char *job = table->use == TABLE_SHARED ? "0" : table->job;
    int64_t found = -1;

    if (!job)
        return found;

    char *sound = table_soundness(table);
    char *query = mem_format("SELECT %s FROM %s WHERE NOT %s AND (%d OR %s IN"
                             " (SELECT id FROM jobs UNION SELECT id FROM submissions)) LIMIT 1",
                             job, table->name, sound, table->use == TABLE_SHARED, job);

    if (sqlite3_exec(store->db, query, number_keep, &found, NULL) != SQLITE_OK)
        found = 0;
    free(query);
    free(sound);
    return found;
}

bool store_audit(const char *path, uint64_t *job)
{
    fault_t ignored;
    store_t *store = store_connect(path, NULL, &ignored);
    int64_t found = store && pages_are_whole(store, NULL) ? -1 : 0;

    for (size_t i = 0; found < 0 && TABLES[i]; i++)
        found = table_audit(store, TABLES[i]);
    if (found < 0)
        found = table_audit(store, &SPECS_TABLE);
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
        UNCOPIED, /* bit S: stream S is held, and not expected on the manager */
        STREAMS
    };
    job_folder_t folder = {.owner = (uint32_t)sqlite3_column_int64(row, OWNER)};
    const void *key = sqlite3_column_blob(row, KEY);

    if (sqlite3_column_bytes(row, KEY) != JOB_KEY_SIZE)
        return;
    memcpy(&folder.key, key, JOB_KEY_SIZE);
    for (int s = 0; s < PB__STREAM__NOTE; s++)
        if (sqlite3_column_type(row, STREAMS + s) == SQLITE_INTEGER &&
            sqlite3_column_int64(row, STREAMS + s) > 0 &&
            !(sqlite3_column_int64(row, UNCOPIED) >> s & 1))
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
        "SELECT owner, key, tasks.id & 0xffffffff, attempt, (SELECT sum(1 << stream) FROM held"
        " WHERE job = s.id AND task = tasks.id & 0xffffffff AND state <> ?), stdout, stderr, "
        "value, files"
        " FROM tasks CROSS JOIN submissions s ON s.id = tasks.id >> 32 WHERE 'integer' IN"
        " (typeof(stdout), typeof(stderr), typeof(value), typeof(files)) AND " TASK_HAS_ENDED,
        VALUES(NUMBER(HELD_COPIED)));

    while (sql_row(store, row))
        row_yield_streams(row, sink, context);
    sqlite3_reset(row);
    store_close(&store);
}
