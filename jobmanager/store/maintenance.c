/* Long work in slices short enough to fit between two batches. */
#include "jobmanager/store/tables.h"

#define SPARE_PAGES 256 /* kept, so that small jobs do not grow and shrink the file each time */
#define BACKUP_PAGES 1024

/* A task's row may hold 200 KB, and a chunk of items 1 MB. */
#define PURGE(table, rows)                                                                         \
    "DELETE FROM " table " WHERE id BETWEEN ?1 AND coalesce((SELECT id FROM " table                \
    " WHERE id BETWEEN ?1 AND ?2 ORDER BY id LIMIT 1 OFFSET " rows "), ?2)"
#define ROWS_PER_SLICE 8192
#define PAGES_PER_SLICE 2048
#define JOBS_PER_SLICE 256

bool store_has_maintenance(const store_t *self)
{
    return self->has_maintenance;
}

static int64_t free_pages(store_t *store)
{
    return sql_number(store, "PRAGMA freelist_count", NO_VALUES);
}

/* Returns how many rows went; none when the job is wholly gone. */
static int job_purge_some(store_t *store, uint64_t job)
{
    static const char *const purges[] = {PURGE("tasks", "511"), PURGE("attempts", "511"),
                                         PURGE("items", "31"),  PURGE("parents", "511"),
                                         PURGE("notes", "31"),  PURGE("outputs", "63"),
                                         PURGE("inputs", "511")};
    int rows = 0;

    for (size_t i = 0; i < COUNT_OF(purges); i++) {
        sql_run(store, purges[i],
                VALUES(NUMBER(task_key(job, 0)), NUMBER(task_key(job, UINT32_MAX))));
        rows += sqlite3_changes(store->db);
    }
    if (rows == 0)
        sql_run(store, "DELETE FROM destroyed WHERE job = ?", VALUES(NUMBER(job)));
    return rows;
}

/* A destroyed job that may still have rows, or 0. */
static uint64_t destroyed_next(store_t *store)
{
    sqlite3_stmt *rows = rows_select(store, &DESTROYED_TABLE, "", NO_VALUES);
    stored_destroyed_t row;
    uint64_t job = row_next(store, &DESTROYED_TABLE, rows, &row) ? row.job : 0;

    sqlite3_reset(rows);
    return job;
}

static bool purge_slice(store_t *store)
{
    int64_t pages_before = free_pages(store);
    int work = 0;

    while (work < ROWS_PER_SLICE && free_pages(store) - pages_before < PAGES_PER_SLICE &&
           !store->failed) {
        uint64_t job = destroyed_next(store);

        if (!job)
            break;
        work += job_purge_some(store, job) + ROWS_PER_SLICE / JOBS_PER_SLICE;
    }
    return work > 0;
}

bool store_do_maintenance(store_t *self, fault_t *fault)
{
    sql_run(self, "BEGIN", NO_VALUES);

    bool purged = purge_slice(self);
    bool shrinks = !purged && free_pages(self) > SPARE_PAGES;

    if (shrinks)
        sql_script(self, "PRAGMA incremental_vacuum(512)");
    sql_run(self, "COMMIT", NO_VALUES);

    /* The file gets shorter only at a checkpoint. */
    if (shrinks && free_pages(self) <= SPARE_PAGES) {
        sqlite3_busy_timeout(self->db, 0);
        sql_script(self, "PRAGMA wal_checkpoint(TRUNCATE)");
        sqlite3_busy_timeout(self->db, BUSY_TIMEOUT_MS);
    }
    self->has_maintenance = purged || shrinks || self->failed;
    return sql_outcome(self, fault) || (self->trouble == DISK_DAMAGED && pages_repair(self));
}

static bool backup_end(store_t *store, int status, fault_t *fault)
{
    sqlite3_backup_finish(store->backup);
    sqlite3_close(store->copy);
    store->backup = NULL;
    store->copy = NULL;
    return status == SQLITE_DONE ||
           fault_set(fault, FAULT_FAILED, "cannot copy the database: %s", sqlite3_errstr(status));
}

bool store_backup_begin(store_t *self, const char *path, fault_t *fault)
{
    if (!shared_rows_check(self, fault)) /* without which no restore would work */
        return false;

    /* The copy is read back at once and then removed, so it needs no journal. */
    if (sqlite3_open(path, &self->copy) == SQLITE_OK &&
        sqlite3_exec(self->copy, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL, NULL,
                     NULL) == SQLITE_OK)
        self->backup = sqlite3_backup_init(self->copy, "main", self->db, "main");
    return self->backup || backup_end(self, sqlite3_errcode(self->copy), fault);
}

/* A write that the disk lost shows only in a sync, or in a close, whose error SQLite ignores. */
static bool copy_sync(store_t *store)
{
    sqlite3_file *file = NULL;

    sqlite3_file_control(store->copy, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file && file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) == SQLITE_OK;
}

bool store_backup_step(store_t *self, bool *finished, fault_t *fault)
{
    int status = sqlite3_backup_step(self->backup, BACKUP_PAGES);

    if ((status == SQLITE_OK || status == SQLITE_DONE) && !copy_sync(self))
        status = SQLITE_IOERR;
    *finished = status != SQLITE_OK && status != SQLITE_BUSY && status != SQLITE_LOCKED;
    return !*finished || backup_end(self, status, fault);
}
