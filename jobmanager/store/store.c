/* Opens the database, and runs a batch as one transaction. */
#include "jobmanager/store/tables.h"

#include <stdlib.h>

#define CHECKPOINT_PAGES 1000

/* What SQLite does by default, except that it drops the error. */
static int on_commit(void *context, sqlite3 *db, const char *name, int log_pages)
{
    store_t *store = context;

    if (log_pages >= CHECKPOINT_PAGES)
        store->checkpoint_fails = sqlite3_wal_checkpoint(db, name) == SQLITE_IOERR;
    return SQLITE_OK;
}

store_t *store_connect(const char *path, const char *vfs, fault_t *fault)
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
    sqlite3_wal_hook(self->db, on_commit, self);
    causes_register(self);
    checksum_register(self);
    self->has_maintenance = true;
    return self;
}

store_t *store_open(const char *path, const char *vfs, identity_t *identity, fault_t *fault)
{
    if (!vfs && !wal_is_whole(path)) {
        fault_record(fault, FAULT_FAILED,
                     "the database's log '%s-wal' is damaged, so commits that were acknowledged "
                     "are lost: " RESTORE_ADVICE,
                     path);
        return NULL;
    }

    store_t *self = store_connect(path, vfs, fault);

    if (self && !schema_prepare(self, identity, fault))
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
    known_jobs_free(store);
    free(store->scratch.at);
    free(store);
    *self = NULL;
}

/* `unread` is the outgoing message whose reading failed, if one did. With `strict`, a missing or
 * bad row fails the batch too, since a page that is merely out of order hides rows that are whole.
 */
static bool batch_try(store_t *self, batch_t *batch, bool strict, outgoing_t **unread,
                      fault_t *fault)
{
    *unread = NULL;
    self->suspicious = false;
    if (batch->records)
        sql_run(self, "BEGIN IMMEDIATE", NO_VALUES);
    for (size_t i = 0; i < batch->count && !self->failed; i++) {
        outgoing_t *outgoing = batch->at[i].outgoing;
        arena_t arena = {0};

        if (outgoing)
            outgoing_fill(self, outgoing, &arena);
        else
            record_write(self, &batch->at[i].record);
        *unread = self->failed ? outgoing : NULL;
        arena_clear(&arena);
    }
    if (strict && self->suspicious)
        sql_fail(self, DISK_DAMAGED, "a row is missing or fails its checksum");
    if (batch->records)
        sql_run(self, "COMMIT", NO_VALUES);
    return sql_outcome(self, fault);
}

bool store_execute(store_t *self, batch_t *batch, fault_t *fault)
{
    outgoing_t *unread;

    if (batch_try(self, batch, true, &unread, fault))
        return true;
    if (self->trouble != DISK_DAMAGED)
        return false;
    pages_repair(self);
    while (!batch_try(self, batch, false, &unread, fault)) {
        if (!unread || self->trouble != DISK_DAMAGED)
            return false;
        unread->unreadable = true;
    }
    return true;
}

void store_use_files(store_t *self, const store_files_t *files)
{
    self->files = files;
}

disk_t store_trouble(const store_t *self)
{
    return self->trouble;
}

bool store_checkpoint_fails(const store_t *self)
{
    return self->checkpoint_fails;
}

unsigned store_rebuilds(const store_t *self)
{
    return self->rebuilds;
}

bool store_set_database(store_t *self, uint64_t database, fault_t *fault)
{
    static const update_t update = {&CLUSTER_TABLE, .columns = {"database"}};

    rows_update(self, &update, VALUES(NUMBER(database)));
    return sql_outcome(self, fault);
}
