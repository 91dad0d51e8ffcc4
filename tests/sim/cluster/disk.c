#include "tests/sim/cluster/disk.h"

#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/trace.h"

#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECTOR 512UL

typedef struct {
    size_t start, end;
} extent_t;

typedef struct {
    bool exists;
    bytes_t cached, synced;
    VECTOR(extent_t) unsynced;
} file_t;

typedef struct {
    sqlite3_file base;
    file_t *file;
} handle_t;

static struct {
    file_t database, log, journal, copy, beside_copy;
    VECTOR(void *) shared; /* the log's index, which dies with the process */
    unsigned operations_left;
    bool stopped, full;
} disk;

static file_t *file_named(const char *name)
{
    const char *dash = strrchr(name, '-');

    if (strncmp(name, DISK_COPY, strlen(DISK_COPY)) == 0)
        return dash ? &disk.beside_copy : &disk.copy;
    if (dash && strcmp(dash, "-wal") == 0)
        return &disk.log;
    return dash && strcmp(dash, "-journal") == 0 ? &disk.journal : &disk.database;
}

static void bytes_resize(bytes_t *bytes, size_t size)
{
    if (size > bytes->count) {
        VECTOR_RESERVE(*bytes, size - bytes->count);
        memset(bytes->at + bytes->count, 0, size - bytes->count);
    }
    bytes->count = size;
}

static void extent_persist(file_t *file, extent_t extent)
{
    extent.end = MIN(extent.end, file->cached.count);
    if (extent.start >= extent.end)
        return;
    bytes_resize(&file->synced, MAX(file->synced.count, extent.end));
    memcpy(file->synced.at + extent.start, file->cached.at + extent.start,
           extent.end - extent.start);
}

static void file_remove(file_t *file)
{
    file->exists = false;
    file->cached.count = file->synced.count = file->unsynced.count = 0;
}

static bool operation_begins(void)
{
    disk.stopped |= disk.operations_left == 0;
    disk.operations_left -= disk.operations_left != UINT_MAX && !disk.stopped;
    return !disk.stopped;
}

static int on_read(sqlite3_file *handle, void *out, int size, sqlite3_int64 offset)
{
    const bytes_t *bytes = &((handle_t *)handle)->file->cached;
    size_t found = MIN((size_t)size, bytes->count - MIN((size_t)offset, bytes->count));

    if (found)
        memcpy(out, bytes->at + offset, found);
    memset((char *)out + found, 0, (size_t)size - found);
    return found == (size_t)size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int on_write(sqlite3_file *handle, const void *data, int size, sqlite3_int64 offset)
{
    file_t *file = ((handle_t *)handle)->file;
    extent_t extent = {(size_t)offset, (size_t)offset + (size_t)size};

    if (!operation_begins())
        return SQLITE_IOERR_WRITE;
    if (disk.full && extent.end > file->cached.count)
        return SQLITE_FULL;
    bytes_resize(&file->cached, MAX(file->cached.count, extent.end));
    memcpy(file->cached.at + offset, data, (size_t)size);
    VECTOR_PUSH(file->unsynced, extent);
    return SQLITE_OK;
}

static int on_truncate(sqlite3_file *handle, sqlite3_int64 size)
{
    if (!operation_begins())
        return SQLITE_IOERR_TRUNCATE;
    bytes_resize(&((handle_t *)handle)->file->cached, (size_t)size);
    return SQLITE_OK;
}

static int on_sync(sqlite3_file *handle, int flags)
{
    file_t *file = ((handle_t *)handle)->file;

    (void)flags;
    if (!operation_begins())
        return SQLITE_IOERR_FSYNC;
    bytes_resize(&file->synced, file->cached.count);
    for (size_t i = 0; i < file->unsynced.count; i++)
        extent_persist(file, file->unsynced.at[i]);
    file->unsynced.count = 0;
    return SQLITE_OK;
}

static int on_size(sqlite3_file *handle, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)((handle_t *)handle)->file->cached.count;
    return SQLITE_OK;
}

static int on_shared_map(sqlite3_file *handle, int region, int size, int extend,
                         void volatile **out)
{
    (void)handle;
    while (extend && disk.shared.count <= (size_t)region)
        VECTOR_PUSH(disk.shared, mem_zeroed((size_t)size));
    *out = (size_t)region < disk.shared.count ? disk.shared.at[region] : NULL;
    return SQLITE_OK;
}

static int on_shared_unmap(sqlite3_file *handle, int remove)
{
    (void)handle, (void)remove;
    while (disk.shared.count)
        free(disk.shared.at[--disk.shared.count]);
    return SQLITE_OK;
}

/* There is one connection, so every lock is granted. */
static int on_lock(sqlite3_file *handle, int level)
{
    (void)handle, (void)level;
    return SQLITE_OK;
}

static int on_shared_lock(sqlite3_file *handle, int offset, int count, int flags)
{
    (void)handle, (void)offset, (void)count, (void)flags;
    return SQLITE_OK;
}

static int on_lock_check(sqlite3_file *handle, int *reserved)
{
    (void)handle;
    *reserved = false;
    return SQLITE_OK;
}

static void on_barrier(sqlite3_file *handle)
{
    (void)handle;
}

static int on_close(sqlite3_file *handle)
{
    (void)handle;
    return SQLITE_OK;
}

static int on_file_control(sqlite3_file *handle, int operation, void *argument)
{
    (void)handle, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int on_sector_size(sqlite3_file *handle)
{
    (void)handle;
    return SECTOR;
}

/* As SQLite's own VFS for Unix says. */
static int on_characteristics(sqlite3_file *handle)
{
    (void)handle;
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static int on_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *handle, int flags, int *out)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 2,
        .xClose = on_close,
        .xRead = on_read,
        .xWrite = on_write,
        .xTruncate = on_truncate,
        .xSync = on_sync,
        .xFileSize = on_size,
        .xLock = on_lock,
        .xUnlock = on_lock,
        .xCheckReservedLock = on_lock_check,
        .xFileControl = on_file_control,
        .xSectorSize = on_sector_size,
        .xDeviceCharacteristics = on_characteristics,
        .xShmMap = on_shared_map,
        .xShmLock = on_shared_lock,
        .xShmBarrier = on_barrier,
        .xShmUnmap = on_shared_unmap,
    };

    (void)vfs;
    expect(name, "the store wants a temporary file");
    *(handle_t *)handle = (handle_t){{&methods}, file_named(name)};
    file_named(name)->exists = true;
    if (out)
        *out = flags;
    return SQLITE_OK;
}

static int on_delete(sqlite3_vfs *vfs, const char *name, int sync_folder)
{
    (void)vfs, (void)sync_folder;
    if (!operation_begins())
        return SQLITE_IOERR_DELETE;
    file_remove(file_named(name));
    return SQLITE_OK;
}

static int on_access(sqlite3_vfs *vfs, const char *name, int flags, int *out)
{
    (void)vfs, (void)flags;
    *out = file_named(name)->exists;
    return SQLITE_OK;
}

static int on_full_name(sqlite3_vfs *vfs, const char *name, int size, char *out)
{
    (void)vfs;
    snprintf(out, (size_t)size, "%s", name);
    return SQLITE_OK;
}

void disk_format(void)
{
    static sqlite3_vfs vfs;

    if (!vfs.zName) {
        sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
        vfs = *sqlite3_vfs_find(NULL);
        vfs.zName = DISK_VFS;
        vfs.szOsFile = sizeof(handle_t);
        vfs.xOpen = on_open;
        vfs.xDelete = on_delete;
        vfs.xAccess = on_access;
        vfs.xFullPathname = on_full_name;
        sqlite3_vfs_register(&vfs, true); /* a backup goes to the default one */
    }
    file_remove(&disk.database);
    file_remove(&disk.log);
    file_remove(&disk.journal);
    file_remove(&disk.copy);
    disk.full = false;
    disk_resume();
}

void disk_stop_after(unsigned operations)
{
    disk.operations_left = operations;
}

bool disk_has_stopped(void)
{
    return disk.stopped;
}

void disk_resume(void)
{
    disk.operations_left = UINT_MAX;
    disk.stopped = false;
}

static void file_cut_power(file_t *file)
{
    unsigned lost_one_in = ONE_OF(unsigned, 1, 1, 2, 50);

    for (size_t i = 0; i < file->unsynced.count; i++) {
        extent_t extent = file->unsynced.at[i];

        for (size_t end; extent.start < extent.end; extent.start = end) {
            end = MIN(extent.end, (extent.start / SECTOR + 1) * SECTOR);
            if (!one_in(lost_one_in))
                extent_persist(file, (extent_t){extent.start, end});
        }
    }
    file->cached.count = file->unsynced.count = 0;
    bytes_append(&file->cached, file->synced.at, file->synced.count);
}

void disk_cut_power(void)
{
    file_cut_power(&disk.database);
    file_cut_power(&disk.log);
    file_cut_power(&disk.journal);
}

void disk_restore(void)
{
    file_remove(&disk.database);
    file_remove(&disk.log);
    disk.database.exists = true;
    bytes_append(&disk.database.cached, disk.copy.cached.at, disk.copy.cached.count);
    bytes_append(&disk.database.synced, disk.copy.cached.at, disk.copy.cached.count);
}

void disk_set_full(bool full)
{
    disk.full = full;
}
