/* A task's result files, as the stream that proto/files.proto describes. */
#include "common/files/file_path.h"
#include "common/files/results_stream.h"
#include "worker/guardian/files/result_choice.h"
#include "worker/guardian/files/scratch.h"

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
    result_sink_t *sink;
    void *context;
    bool leaves_all;    /* it only copies */
    char *const *only;  /* unless NULL, the paths that the sink gets, up to a NULL */
    uint64_t given;     /* bytes, to the sink */
    guardian_t *keeper; /* of large files for a while, or NULL */
    fault_t *fault;
    results_writer_t writer;
    result_choice_t choice;
} collector_t;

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
            content_is_original(self, placed->item.entry, status));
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
        if (fstatat(self->fd, self->placed.at[i].item.entry->path, &status, AT_SYMLINK_NOFOLLOW) !=
                0 ||
            !placed_is_intact(self, &self->placed.at[i], &status))
            return false;
    return true;
}

static bool refuse_unread(const collector_t *self, const char *path)
{
    return result_refuse_unread(path, self->fault);
}

/* Where it writes may be closed to the owner. */
static bool sink_give(void *context, const bytes_t *bytes, fault_t *fault)
{
    collector_t *self = context;

    account_leave(&self->scratch->account);
    self->given += bytes->count;
    return self->sink(self->context, bytes, fault) && account_enter(&self->scratch->account, fault);
}

static bool is_kept(const collector_t *self, const char *path)
{
    return layout_find(&self->scratch->task_files.kept.layout, path);
}

/* With the folders on its way. */
static bool is_wanted(const collector_t *self, const char *path)
{
    for (char *const *wanted = self->only; wanted && *wanted; wanted++)
        if (file_path_within(path, *wanted))
            return true;
    return !self->only;
}

static bool result_write(collector_t *self, const char *path, const struct stat *status,
                         const Pb__FileEntry *given)
{
    self->writer.latest = (digest_t){0};
    if (!results_write(&self->writer, self->scratch->fd, path, status, given, self->fault))
        return false;

    result_file_t file = {scratch_own_top(self->scratch), path, status, self->writer.latest};
    bool was_file = memcmp(&file.digest, &(digest_t){0}, sizeof file.digest) != 0;

    return !self->keeper || !was_file || recent_results_add(self->keeper, &file, self->fault);
}

/* What a runner's start-up made never came home, so it is no original there. */
static bool result_put(collector_t *self, const char *path, const struct stat *status,
                       const placed_t *placed)
{
    uint64_t so_far = self->given + self->writer.pending.count;
    const Pb__FileEntry *given = placed && !is_kept(self, path) ? placed->item.entry : NULL;

    if (!self->sink || !is_wanted(self, path))
        return true;
    if (!result_choice_takes(&self->choice, path, S_ISDIR(status->st_mode))) {
        result_choice_pass(&self->choice, path, status, given);
        return true;
    }
    if (so_far + (uint64_t)status->st_size + RESULT_ENTRY_LIMIT > OUTPUT_LIMIT)
        return fault_set(self->fault, FAULT_INPUT,
                         "with '%.300s' the task's result files are over %lu GiB: delete what is "
                         "not needed, or write it to a shared disk",
                         basename(path), OUTPUT_LIMIT / GIB);
    return result_choice_write_way(&self->choice, &self->writer, self->scratch->fd, path,
                                   self->fault) &&
           result_write(self, path, status, given);
}

static int placed_compare(const void *path, const void *placed)
{
    return file_path_compare(path, ((const placed_t *)placed)->item.entry->path);
}

placed_t *scratch_find_placed(const scratch_t *self, const char *path)
{
    return self->placed.count == 0 ? NULL
                                   : bsearch(path, self->placed.at, self->placed.count,
                                             sizeof(placed_t), placed_compare);
}

/* What was kept before is copied again, so that one copy has it all. */
static bool is_copied_again(const collector_t *self, const char *path)
{
    return self->leaves_all && is_kept(self, path);
}

static bool folder_visit(collector_t *self, const FTSENT *found, char *path)
{
    const struct stat *status = found->fts_statp;
    placed_t *placed = scratch_find_placed(self->scratch, path);
    bool given = placed && S_ISDIR(placed->stamp.mode);
    mode_t mode = given ? placed->stamp.mode : status->st_mode | S_IRWXU;
    const char *inside = file_path_within(self->writer.work, path);

    if (found->fts_info == FTS_DP)
        return given || self->leaves_all || rmdir(path) == 0 || refuse_unread(self, path);
    if (status->st_mode != mode && chmod(path, mode & ALLPERMS) != 0)
        return refuse_unread(self, path);
    if (given)
        placed->seen = true;

    bool changed = !given || (status->st_mode != mode && inside && *inside);

    return !(changed || is_copied_again(self, path)) || result_put(self, path, status, placed);
}

static bool file_visit(collector_t *self, const FTSENT *found, char *path)
{
    const struct stat *status = found->fts_statp;
    placed_t *placed =
        is_copied_again(self, path) ? NULL : scratch_find_placed(self->scratch, path);
    stamp_t now = stamp_of(status);

    if (placed && placed_is_intact(self->scratch, placed, status)) {
        placed->seen = true;
        return true;
    }

    /* As after a new link to it, or a move away and back. */
    bool unchanged = placed && now.modified == placed->stamp.modified &&
                     now.mode == placed->stamp.mode &&
                     content_is_original(self->scratch, placed->item.entry, status);

    if (unchanged && self->leaves_all) {
        placed->stamp = now;
        placed->seen = true;
    }
    return (unchanged || result_put(self, path, status, placed)) &&
           (self->leaves_all || unlink(path) == 0 || refuse_unread(self, path));
}

static bool found_visit(collector_t *self, const FTSENT *found)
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

/* Before the walk, which takes away what has changed. */
static bool removals_put(collector_t *self)
{
    const placements_t *all = &self->scratch->placed;
    struct stat status;

    /* A task that has moved its own directory has not thereby removed all that is in it. */
    if (!self->sink || self->leaves_all || self->only ||
        (*self->writer.work && lstat(self->writer.work, &status) != 0))
        return true;
    for (const placed_t *placed = all->at; placed < all->at + all->count; placed++)
        if (lstat(placed->item.entry->path, &status) != 0 && errno == ENOENT &&
            !is_kept(self, placed->item.entry->path) &&
            result_choice_takes(&self->choice, placed->item.entry->path,
                                S_ISDIR(placed->stamp.mode)) &&
            !results_write_removal(&self->writer, placed->item.entry, self->fault))
            return false;
    return true;
}

static bool collect_walk(collector_t *self)
{
    char *roots[] = {".", NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    bool going = (walk || refuse_unread(self, ".")) && removals_put(self);

    for (const FTSENT *found; going && (found = fts_read(walk));)
        going = found_visit(self, found);
    if (walk)
        fts_close(walk);
    missing_forget(&self->scratch->placed);
    return going && results_flush_pending(&self->writer, self->fault);
}

/* Or a task whose folder was cleaned away would seem to have removed its files itself. */
static bool top_exists(const collector_t *self)
{
    struct stat status;

    return (fstat(scratch_own_top(self->scratch), &status) == 0 && status.st_nlink > 0) ||
           fault_set(self->fault, FAULT_FAILED,
                     "the scratch folder '%s' was removed on the worker while the task ran",
                     self->scratch->path);
}

static bool collect_run(collector_t *collector, const char *work)
{
    scratch_t *self = collector->scratch;
    bool done = scratch_inputs_are_sound(self, collector->fault) &&
                account_enter(&self->account, collector->fault);

    collector->writer = (results_writer_t){.drain = sink_give,
                                           .context = collector,
                                           .work = work,
                                           .root = self->inputs ? self->inputs->overlay.root : -1,
                                           .began = self->filled_at};
    if (done && (collector->leaves_all || !scratch_is_untouched(self))) {
        self->whole = false;
        done = top_exists(collector) &&
               (!collector->sink || collector->leaves_all ||
                result_choice_open(&collector->choice, self->job->spec, work, self->logs,
                                   collector->fault)) &&
               ((fchmod(self->fd, 0700) == 0 && fchdir(self->fd) == 0) ||
                refuse_unread(collector, ".")) &&
               collect_walk(collector);
        done = (chdir("/") == 0 || refuse_unread(collector, "/")) && done;
    }
    account_leave(&self->account);
    result_choice_close(&collector->choice);
    free(collector->writer.pending.at);
    return done;
}

bool scratch_collect(scratch_t *self, result_sink_t *sink, void *context, fault_t *fault)
{
    return collect_run(&(collector_t){self, sink, context, .fault = fault},
                       self->task_files.manifest.work);
}

bool scratch_collect_last(scratch_t *self, guardian_t *guardian, result_sink_t *sink, void *context,
                          fault_t *fault)
{
    bool collected =
        collect_run(&(collector_t){self, sink, context, .keeper = guardian, .fault = fault},
                    self->task_files.manifest.work);

    recent_results_announce(guardian);
    return collected;
}

bool scratch_collect_only(scratch_t *self, char *const *paths, result_sink_t *sink, void *context,
                          fault_t *fault)
{
    return collect_run(&(collector_t){self, sink, context, .only = paths, .fault = fault},
                       self->task_files.manifest.work);
}

bool scratch_copy_changes(scratch_t *self, result_sink_t *sink, void *context, fault_t *fault)
{
    return collect_run(&(collector_t){self, sink, context, .leaves_all = true, .fault = fault}, "");
}
