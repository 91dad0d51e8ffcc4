#include "jobmanager/store/sql.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

void sql_fail(store_t *store, disk_t trouble, const char *cause)
{
    if (store->failed)
        return;
    snprintf(store->error, sizeof store->error, "%s", cause);
    store->trouble = trouble;
    store->failed = true;
}

bool status_is_damage(int status)
{
    return status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
}

static void error_keep(store_t *store)
{
    int status = sqlite3_errcode(store->db);
    bool system = status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
    int cause = system ? sqlite3_system_errno(store->db) : 0;
    disk_t trouble = DISK_FAILING;

    if (status == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT || cause == EFBIG)
        trouble = DISK_STUCK;
    else if (status == SQLITE_BUSY || status == SQLITE_LOCKED || status == SQLITE_PROTOCOL)
        trouble = DISK_LOCKED;
    else if (status_is_damage(status) || status == SQLITE_CONSTRAINT || status == SQLITE_ERROR)
        trouble = DISK_DAMAGED; /* with whole tables, none of these statements is wrong */
    sql_fail(store, trouble, cause ? strerror(cause) : sqlite3_errmsg(store->db));
}

/* Its entry in the hash table, or the free one that it would take. */
static struct prepared *prepared_for(store_t *store, const void *subject, const char *query)
{
    for (uintptr_t place = ((uintptr_t)subject + (uintptr_t)query) / sizeof(void *);; place++) {
        struct prepared *prepared = &store->prepared[place % STATEMENTS_LIMIT];

        if (!prepared->statement || (prepared->query == query && prepared->subject == subject))
            return prepared;
    }
}

sqlite3_stmt *sql_find(store_t *store, const void *subject, const char *query)
{
    return store->failed ? NULL : prepared_for(store, subject, query)->statement;
}

sqlite3_stmt *sql_keep(store_t *store, const void *subject, const char *query, char *text)
{
    sqlite3_stmt *statement = NULL;

    if (!store->failed && sqlite3_prepare_v3(store->db, text, -1, SQLITE_PREPARE_PERSISTENT,
                                             &statement, NULL) != SQLITE_OK)
        error_keep(store);
    if (statement)
        *prepared_for(store, subject, query) = (struct prepared){subject, query, statement};
    free(text);
    return statement;
}

void sql_bind(sqlite3_stmt *statement, size_t already_bound, const value_t *values, size_t count)
{
    for (size_t i = 0; statement && i < count; i++) {
        int parameter = (int)(already_bound + i + 1);
        const value_t *value = &values[i];

        if (value->kind == VALUE_NUMBER)
            sqlite3_bind_int64(statement, parameter, value->number);
        else if (value->kind == VALUE_NULL)
            sqlite3_bind_null(statement, parameter);
        else if (value->kind == VALUE_REAL)
            sqlite3_bind_double(statement, parameter, value->real);
        else if (value->kind == VALUE_TEXT)
            sqlite3_bind_text(statement, parameter, value->bytes, (int)value->number,
                              SQLITE_STATIC);
        else
            sqlite3_bind_blob(statement, parameter, value->number ? value->bytes : "",
                              (int)value->number, SQLITE_STATIC);
    }
}

sqlite3_stmt *sql_query(store_t *store, const char *query, const value_t *values, size_t count)
{
    sqlite3_stmt *statement =
        sql_find(store, NULL, query) ?: sql_keep(store, NULL, query, mem_string(query));

    sql_bind(statement, 0, values, count);
    return statement;
}

bool sql_row(store_t *store, sqlite3_stmt *statement)
{
    int status = statement && !store->failed ? sqlite3_step(statement) : SQLITE_DONE;

    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE)
        error_keep(store);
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
        error_keep(store);
}

bool sql_outcome(store_t *store, fault_t *fault)
{
    const disk_words_t *words = disk_words(store->trouble);

    if (!store->failed)
        return true;
    store->failed = false;
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return fault_set(fault, FAULT_FAILED, "cannot use '%s', since the %s is %s (%s): %s",
                     sqlite3_db_filename(store->db, "main"), words->subject, words->problem,
                     store->error, words->advice);
}
