/* Opens the database, and runs a batch as one transaction. */
#include "jobmanager/store/sql.h"

#include <stdlib.h>

store_t *store_open(const char *path, const char *vfs, identity_t *identity, fault_t *fault)
{
    store_t *self = mem_zeroed(sizeof *self);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;

    /* Counting takes a lock at each allocation. Only the first call in a process has any effect. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    if (sqlite3_open_v2(path, &self->db, flags, vfs) != SQLITE_OK) {
        fault_record(fault, FAULT_FAILED, "cannot open the database '%s': %s", path,
                     sqlite3_errmsg(self->db));
        store_close(&self);
        return NULL;
    }
    sqlite3_busy_timeout(self->db, BUSY_TIMEOUT_MS);
    causes_register(self);
    self->has_chores = true;
    if (!schema_prepare(self, identity, fault))
        store_close(&self);
    return self;
}

void store_close(store_t **self)
{
    store_t *store = *self;

    if (!store)
        return;
    sqlite3_backup_finish(store->backup);
    sqlite3_close(store->copy);
    for (size_t i = 0; i < STATEMENTS_LIMIT; i++)
        sqlite3_finalize(store->prepared[i].statement);
    sqlite3_close(store->db);
    outcomes_free(&store->outcomes);
    free(store->scratch.at);
    free(store);
    *self = NULL;
}

bool store_execute(store_t *self, batch_t *batch, fault_t *fault)
{
    if (batch->records)
        sql_run(self, "BEGIN IMMEDIATE", NO_VALUES);
    for (size_t i = 0; i < batch->count && !self->failed; i++) {
        arena_t arena = {0};

        if (batch->at[i].letter)
            letter_fill(self, batch->at[i].letter, &arena);
        else
            record_write(self, &batch->at[i].record);
        arena_clear(&arena);
    }
    if (batch->records)
        sql_run(self, "COMMIT", NO_VALUES);
    return sql_outcome(self, fault);
}

bool store_set_database(store_t *self, uint64_t database, fault_t *fault)
{
    sql_run(self, "UPDATE cluster SET database = ?", VALUES(NUMBER(database)));
    return sql_outcome(self, fault);
}
