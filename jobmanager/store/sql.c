#include "jobmanager/store/sql.h"

#include <stdio.h>

void sql_fail(store_t *store, const char *cause)
{
    if (!store->failed)
        snprintf(store->error, sizeof store->error, "%s", cause);
    store->failed = true;
}

static sqlite3_stmt *statement_for(store_t *store, const char *query)
{
    struct prepared *prepared = store->prepared;

    while (prepared->query && prepared->query != query)
        prepared++;
    if (prepared->query)
        return prepared->statement;
    if (sqlite3_prepare_v3(store->db, query, -1, SQLITE_PREPARE_PERSISTENT, &prepared->statement,
                           NULL) == SQLITE_OK)
        prepared->query = query;
    else
        sql_fail(store, sqlite3_errmsg(store->db));
    return prepared->statement;
}

sqlite3_stmt *sql_query(store_t *store, const char *query, const value_t *values, size_t count)
{
    sqlite3_stmt *statement = store->failed ? NULL : statement_for(store, query);

    for (int i = 0; statement && i < (int)count; i++) {
        const value_t *value = &values[i];

        if (value->kind == VALUE_NUMBER)
            sqlite3_bind_int64(statement, i + 1, value->number);
        else if (value->kind == VALUE_REAL)
            sqlite3_bind_double(statement, i + 1, value->real);
        else if (value->kind == VALUE_TEXT)
            sqlite3_bind_text(statement, i + 1, value->bytes, -1, SQLITE_STATIC);
        else
            sqlite3_bind_blob(statement, i + 1, value->number ? value->bytes : "",
                              (int)value->number, SQLITE_STATIC);
    }
    return statement;
}

bool sql_row(store_t *store, sqlite3_stmt *statement)
{
    int status = statement && !store->failed ? sqlite3_step(statement) : SQLITE_DONE;

    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE)
        sql_fail(store, sqlite3_errmsg(store->db));
    sqlite3_reset(statement);
    return false;
}

void sql_run(store_t *store, const char *query, const value_t *values, size_t count)
{
    sqlite3_stmt *statement = sql_query(store, query, values, count);

    while (sql_row(store, statement))
        continue;
}

int64_t sql_number(store_t *store, const char *query, const value_t *values, size_t count)
{
    sqlite3_stmt *statement = sql_query(store, query, values, count);
    int64_t number = sql_row(store, statement) ? sqlite3_column_int64(statement, 0) : 0;

    sqlite3_reset(statement);
    return number;
}

void sql_script(store_t *store, const char *text)
{
    if (!store->failed && sqlite3_exec(store->db, text, NULL, NULL, NULL) != SQLITE_OK)
        sql_fail(store, sqlite3_errmsg(store->db));
}

bool sql_outcome(store_t *store, fault_t *fault)
{
    if (!store->failed)
        return true;
    store->failed = false;
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return fault_set(fault, FAULT_FAILED, "cannot use the database '%s': %s",
                     sqlite3_db_filename(store->db, "main"), store->error);
}
