/* A task's result files, as the stream that proto/files.proto describes. */
#include "common/file_path.h"
#include "common/results_stream.h"
#include "worker/exec/scratch.h"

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

static bool placed_is_intact(const scratch_t *self, const placed_t *placed,
                             const struct stat *status)
{
    stamp_t now = stamp_of(status);

    return stamp_equal(&now, &placed->stamp) &&
           (now.changed < self->filled_at || S_ISDIR(now.mode) ||
            content_is_original(self, placed->laid.entry, status));
}

/* A new name shows in its folder's stamp, so no folder needs to be read. */
static bool scratch_is_untouched(const scratch_t *self)
{
    struct stat status;

    if (fstat(self->fd, &status) != 0)
        return false;

    stamp_t top = stamp_of(&status);

    if (!stamp_equal(&top, &self->top))
        return false;
    for (size_t i = 0; i < self->placed.count; i++)
        if (fstatat(self->fd, self->placed.at[i].laid.entry->path, &status, AT_SYMLINK_NOFOLLOW) !=
                0 ||
            !placed_is_intact(self, &self->placed.at[i], &status))
            return false;
    return true;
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

static void header_put(harvest_t *self, Pb__FileEntry entry)
{
    const char *inside = file_path_within(self->scratch->provisions.manifest.work, entry.path);

    entry.outside = !inside || !*inside;
    entry.path = entry.outside ? entry.path : (char *)inside;
    result_entry_encode(&entry, &self->pending);
}

static bool bytes_put(harvest_t *self, int fd, const Pb__FileEntry *entry, digester_t *digester)
{
    for (uint64_t left = entry->size; left > 0;) {
        size_t size = result_bytes_read(fd, left, digester, &self->pending);

        if (size == 0)
            return refuse_unread(self, entry->path);
        left -= size;
        if (self->pending.count >= BULK_CHUNK && !pending_flush(self))
            return false;
    }
    return true;
}

static bool file_put(harvest_t *self, const Pb__FileEntry *entry)
{
    uint64_t so_far = self->capture->streams[PB__STREAM__FILES].size + self->pending.count;

    if (so_far + entry->size + RESULT_ENTRY_LIMIT > OUTPUT_LIMIT)
        return fault_set(self->fault, FAULT_INPUT,
                         "with '%.300s' the task's result files are over %lu GiB: delete what is "
                         "not needed, or write it to a shared disk",
                         basename(entry->path), OUTPUT_LIMIT / GIB);
    if (!(entry->mode & S_IRUSR))
        chmod(entry->path, entry->mode | S_IRUSR);

    int fd = open(entry->path, READ_FLAGS);

    if (fd < 0)
        return refuse_unread(self, entry->path);
    header_put(self, *entry);

    digester_t *digester = digester_new();
    bool put = bytes_put(self, fd, entry, digester);
    digest_t digest = digester_finish(&digester);

    bytes_append(&self->pending, &digest, sizeof digest);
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
    entry.modified = stamp_of(status).modified;
    if (S_ISREG(status->st_mode)) {
        entry.size = (uint64_t)status->st_size;
        return file_put(self, &entry);
    }
    if (S_ISLNK(status->st_mode) && readlink(path, target, sizeof target - 1) < 0)
        return refuse_unread(self, path);
    entry.kind = *target ? PB__FILE_ENTRY__KIND__LINK : PB__FILE_ENTRY__KIND__FOLDER;
    entry.target = target;
    if (*target || S_ISDIR(status->st_mode))
        header_put(self, entry);
    return self->pending.count < BULK_CHUNK || pending_flush(self);
}

static int placed_compare(const void *path, const void *placed)
{
    return file_path_compare(path, ((const placed_t *)placed)->laid.entry->path);
}

static placed_t *placed_find(const scratch_t *self, const char *path)
{
    return self->placed.count == 0 ? NULL
                                   : bsearch(path, self->placed.at, self->placed.count,
                                             sizeof(placed_t), placed_compare);
}

static bool folder_visit(harvest_t *self, const FTSENT *found, char *path)
{
    placed_t *placed = placed_find(self->scratch, path);
    bool given = placed && S_ISDIR(placed->stamp.mode);
    mode_t mode = given ? placed->stamp.mode : found->fts_statp->st_mode | S_IRWXU;

    if (found->fts_info == FTS_DP)
        return given || rmdir(path) == 0 || refuse_unread(self, path);
    if (found->fts_statp->st_mode != mode && chmod(path, mode & ALLPERMS) != 0)
        return refuse_unread(self, path);
    if (given)
        placed->seen = true;
    return given || result_put(self, path, found->fts_statp);
}

static bool file_visit(harvest_t *self, const FTSENT *found, char *path)
{
    const struct stat *status = found->fts_statp;
    placed_t *placed = placed_find(self->scratch, path);

    if (placed && placed_is_intact(self->scratch, placed, status)) {
        placed->seen = true;
        return true;
    }

    bool unchanged = placed && content_is_original(self->scratch, placed->laid.entry, status);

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

static void missing_forget(const placements_t *all)
{
    for (size_t i = 0; i < all->count; i++) {
        if (!all->at[i].seen)
            all->at[i].stamp.inode = 0;
        all->at[i].seen = false;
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
    missing_forget(&self->scratch->placed);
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
