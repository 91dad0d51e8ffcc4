/* A task's result files, as the stream that proto/files.proto describes. */
#include "common/digest.h"
#include "worker/exec/scratch.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define READ_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

typedef struct {
    scratch_t *scratch;
    capture_t *capture;
    fault_t *fault;
    bytes_t pending; /* for the capture, whose spool is closed to the owner */
} harvest_t;

static bool content_is_original(const scratch_t *self, const Pb__FileEntry *entry,
                                const struct stat *status)
{
    if (entry->kind == PB__FILE_ENTRY__KIND__LINK) {
        char target[PATH_MAX] = "";

        return readlinkat(self->fd, entry->path, target, sizeof target - 1) > 0 &&
               strcmp(target, entry->target) == 0;
    }
    if (entry->kind != PB__FILE_ENTRY__KIND__FILE || !S_ISREG(status->st_mode) ||
        (uint64_t)status->st_size != entry->size)
        return false;

    int fd = openat(self->fd, entry->path, READ_FLAGS);
    bool same = fd >= 0 && digest_matches_file(entry->digest.data, fd, entry->size);

    if (fd >= 0)
        close(fd);
    return same;
}

static bool entry_is_intact(const scratch_t *self, size_t index, const struct stat *status)
{
    stamp_t now = stamp_of(status);

    return stamp_equal(&now, &self->stamps[index]) &&
           (now.changed < self->filled_at || S_ISDIR(now.mode) ||
            content_is_original(self, self->manifest.entries[index], status));
}

static bool entries_are_intact(const scratch_t *self, const indexes_t *indexes)
{
    struct stat status;

    for (size_t i = 0; i < indexes->count; i++)
        if (fstatat(self->fd, self->manifest.entries[indexes->at[i]]->path, &status,
                    AT_SYMLINK_NOFOLLOW) != 0 ||
            !entry_is_intact(self, indexes->at[i], &status))
            return false;
    return true;
}

/* A new name shows in its folder's stamp, so no folder needs to be read. */
static bool scratch_is_untouched(const scratch_t *self)
{
    struct stat status;

    if (fstat(self->fd, &status) != 0)
        return false;

    stamp_t top = stamp_of(&status);

    return stamp_equal(&top, &self->top) && entries_are_intact(self, &self->manifest.common) &&
           entries_are_intact(self, &self->chosen);
}

static bool refuse_unread(const harvest_t *self, const char *path)
{
    return fault_set(self->fault, FAULT_FAILED, "the worker cannot take the result '%.300s': %m",
                     path);
}

static bool pending_flush(harvest_t *self)
{
    account_leave(&self->scratch->account);
    capture_add(self->capture, PB__STREAM__FILES, self->pending.at, self->pending.count);
    self->pending.count = 0;
    return account_enter(&self->scratch->account, self->fault) &&
           (!capture_has_failed(self->capture) ||
            fault_set(self->fault, FAULT_FAILED, "the worker cannot keep the result files"));
}

static void header_put(harvest_t *self, const Pb__FileEntry *entry)
{
    uint32_t length = htole32((uint32_t)pb__file_entry__get_packed_size(entry));

    bytes_append(&self->pending, &length, sizeof length);
    wire_encode(entry, &self->pending);
}

static bool bytes_put(harvest_t *self, int fd, const Pb__FileEntry *entry)
{
    for (uint64_t left = entry->size; left > 0;) {
        VECTOR_RESERVE(self->pending, MIN(left, BULK_CHUNK));
        ssize_t got = read(fd, self->pending.at + self->pending.count, MIN(left, BULK_CHUNK));

        if (got == 0)
            errno = ENODATA;
        if (got <= 0)
            return refuse_unread(self, entry->path);
        self->pending.count += (size_t)got;
        left -= (uint64_t)got;
        if (self->pending.count >= BULK_CHUNK && !pending_flush(self))
            return false;
    }
    return true;
}

static bool file_put(harvest_t *self, const Pb__FileEntry *entry)
{
    if (!(entry->mode & S_IRUSR))
        chmod(entry->path, entry->mode | S_IRUSR);

    int fd = open(entry->path, READ_FLAGS);

    if (fd < 0)
        return refuse_unread(self, entry->path);
    header_put(self, entry);

    bool put = bytes_put(self, fd, entry);

    close(fd);
    return put;
}

/* Sockets, pipes and devices are no results. */
static bool result_put(harvest_t *self, char *path, const struct stat *status)
{
    Pb__FileEntry entry = PB__FILE_ENTRY__INIT;
    char target[PATH_MAX] = "";

    entry.path = path;
    entry.mode = status->st_mode & ACCESSPERMS;
    if (S_ISREG(status->st_mode)) {
        entry.size = (uint64_t)status->st_size;
        return file_put(self, &entry);
    }
    if (S_ISLNK(status->st_mode) && readlink(path, target, sizeof target - 1) < 0)
        return refuse_unread(self, path);
    entry.kind = *target ? PB__FILE_ENTRY__KIND__LINK : PB__FILE_ENTRY__KIND__FOLDER;
    entry.target = target;
    if (*target || S_ISDIR(status->st_mode))
        header_put(self, &entry);
    return self->pending.count < BULK_CHUNK || pending_flush(self);
}

/* MANIFEST_NONE unless the task was given something at that path. */
static size_t given_find(const scratch_t *self, const char *path)
{
    size_t index = manifest_find(&self->manifest, path);

    return index != MANIFEST_NONE && self->stamps[index].inode ? index : MANIFEST_NONE;
}

static bool folder_visit(harvest_t *self, const FTSENT *found, char *path)
{
    size_t index = given_find(self->scratch, path);
    bool given = index != MANIFEST_NONE && S_ISDIR(self->scratch->stamps[index].mode);
    mode_t mode = given ? self->scratch->stamps[index].mode : found->fts_statp->st_mode | S_IRWXU;

    if (found->fts_info == FTS_DP)
        return given || rmdir(path) == 0 || refuse_unread(self, path);
    if (found->fts_statp->st_mode != mode && chmod(path, mode & ALLPERMS) != 0)
        return refuse_unread(self, path);
    if (given)
        self->scratch->stamps[index].seen = true;
    return given || result_put(self, path, found->fts_statp);
}

static bool file_visit(harvest_t *self, const FTSENT *found, char *path)
{
    const scratch_t *scratch = self->scratch;
    const struct stat *status = found->fts_statp;
    size_t index = given_find(scratch, path);

    if (index != MANIFEST_NONE && entry_is_intact(scratch, index, status))
        return self->scratch->stamps[index].seen = true;

    bool unchanged = index != MANIFEST_NONE &&
                     content_is_original(scratch, scratch->manifest.entries[index], status);

    return (unchanged || result_put(self, path, status)) &&
           (unlink(path) == 0 || refuse_unread(self, path));
}

static bool found_visit(harvest_t *self, const FTSENT *found)
{
    if (found->fts_info == FTS_DNR || found->fts_info == FTS_NS || found->fts_info == FTS_ERR) {
        errno = found->fts_errno;
        return refuse_unread(self, found->fts_path);
    }
    if (found->fts_level == FTS_ROOTLEVEL)
        return true;
    return (S_ISDIR(found->fts_statp->st_mode) ? folder_visit : file_visit)(
        self, found, found->fts_path + strlen("./"));
}

static void missing_forget(const harvest_t *self, const indexes_t *indexes)
{
    for (size_t i = 0; i < indexes->count; i++) {
        stamp_t *stamp = &self->scratch->stamps[indexes->at[i]];

        stamp->inode = stamp->seen ? stamp->inode : 0;
        stamp->seen = false;
    }
}

static bool harvest_walk(harvest_t *self)
{
    char *roots[] = {".", NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    bool going = walk || refuse_unread(self, ".");

    for (const FTSENT *found; going && (found = fts_read(walk));)
        going = found_visit(self, found);
    if (walk)
        fts_close(walk);
    missing_forget(self, &self->scratch->manifest.common);
    missing_forget(self, &self->scratch->chosen);
    return going && (self->pending.count == 0 || pending_flush(self));
}

bool scratch_harvest(scratch_t *self, capture_t *capture, fault_t *fault)
{
    harvest_t harvest = {.scratch = self, .capture = capture, .fault = fault};
    bool done = account_enter(&self->account, fault);

    if (done && !scratch_is_untouched(self)) {
        self->whole = false;
        done = ((fchmod(self->fd, 0700) == 0 && fchdir(self->fd) == 0) ||
                refuse_unread(&harvest, ".")) &&
               harvest_walk(&harvest);
        done = (chdir("/") == 0 || refuse_unread(&harvest, "/")) && done;
    }
    account_leave(&self->account);
    free(harvest.pending.at);
    return done;
}
