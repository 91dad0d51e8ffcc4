/* Brings a scratch folder from what the last task left to what the next one gets. */
#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/files/file_copy.h"
#include "common/files/file_path.h"
#include "worker/guardian/files/cache_access.h"
#include "worker/guardian/files/cache_patches.h"
#include "worker/guardian/files/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A file made in the clock tick in which its task starts has to be read to rule out a change. For
 * one this large it is quicker to let the tick pass. */
#define WORTH_A_TICK (4 * MIB)
#define TICK_PAUSE (MILLISECOND / 2)
#define TICK_PAUSES 50

typedef struct {
    scratch_t *scratch;
    guardian_t *guardian;
    fault_t *fault;
    const cache_entry_t *cache_entry; /* that `fd` holds */
    int fd;
    int64_t latest_large; /* the ctime of the last such file that was made */
} filler_t;

static bool refuse_unmade(const filler_t *self, const char *path)
{
    return fault_set(self->fault, FAULT_FAILED,
                     "the worker cannot put '%s' in its scratch folder '%s': %m", basename(path),
                     self->guardian->scratch);
}

static bool entry_stays(const Pb__FileEntry *old, const Pb__FileEntry *new)
{
    return old == new || (strcmp(old->path, new->path) == 0 && layout_entries_agree(old, new) &&
                          (old->kind != PB__FILE_ENTRY__KIND__FILE || old->mode == new->mode));
}

/* Makes `layout` the list, with the stamps of what stays, and removes the rest. Going backwards, a
 * folder is empty by the time that it is reached. */
static bool placed_replace(const filler_t *self, const layout_t *layout)
{
    placements_t old = self->scratch->placed, *new = &self->scratch->placed;
    size_t next = layout->count;
    bool going = true;

    *new = (placements_t){0};
    for (size_t i = 0; i < layout->count; i++)
        VECTOR_PUSH(*new, (placed_t){.item = layout->at[i]});
    for (size_t i = old.count; going && i-- > 0;) {
        const Pb__FileEntry *entry = old.at[i].item.entry;
        int flags = entry->kind == PB__FILE_ENTRY__KIND__FOLDER ? AT_REMOVEDIR : 0;

        while (next > 0 && file_path_compare(layout->at[next - 1].entry->path, entry->path) > 0)
            next--;
        if (next > 0 && entry_stays(entry, layout->at[next - 1].entry))
            new->at[next - 1] =
                (placed_t){layout->at[next - 1], old.at[i].stamp, .shared = old.at[i].shared};
        else if (old.at[i].stamp.inode && unlinkat(self->scratch->fd, entry->path, flags) != 0)
            going = refuse_unmade(self, entry->path);
    }
    free(old.at);
    return going;
}

/* They stay the very files that the runner's start-up may have open. */
static void kept_adopt(scratch_t *self)
{
    for (placed_t *placed = self->placed.at; placed < self->placed.at + self->placed.count;
         placed++) {
        const char *path = placed->item.entry->path;
        struct stat status;

        if (!placed->stamp.inode && layout_find(&self->task_files.kept.layout, path) &&
            fstatat(self->fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            placed->stamp = stamp_of(&status);
            placed->stamp.modified = S_ISDIR(status.st_mode) ? 0 : placed->stamp.modified;
        }
    }
}

static void cache_entries_request(const filler_t *self)
{
    const placements_t *all = &self->scratch->placed;
    const cache_entry_t *last = NULL;
    VECTOR(cache_entry_t) cache_entries = {0};
    uint64_t bytes = 0;

    for (size_t i = 0; i < all->count; i++) {
        const cache_entry_t *cache_entry = all->at[i].item.cache_entry;

        bytes += all->at[i].stamp.inode ? 0 : all->at[i].item.entry->size;
        if (!all->at[i].stamp.inode && cache_entry && cache_entry != last &&
            cache_entry != self->scratch->task_files.kept.cache_entry) {
            VECTOR_PUSH(cache_entries, *cache_entry);
            last = cache_entry;
        }
    }
    if (bytes > DELETER_STEP) /* it may need their room */
        deleter_finish(self->scratch->deleter);
    cache_patches_apply(self->guardian, &self->scratch->task_files.manifest, cache_entries.at,
                        cache_entries.count);
    cache_access_request(self->guardian, cache_entries.at, cache_entries.count);
    free(cache_entries.at);
}

/* The cache is closed to the owner. */
static bool cache_entry_select(filler_t *self, const cache_entry_t *cache_entry)
{
    if (!cache_entry || cache_entry == self->cache_entry)
        return true;
    if (self->fd >= 0)
        close(self->fd);
    account_leave(&self->scratch->account);
    self->cache_entry = cache_entry;
    self->fd =
        task_files_open(&self->scratch->task_files, self->guardian, cache_entry, self->fault);
    return self->fd >= 0 && account_enter(&self->scratch->account, self->fault) &&
           cache_access_may_go_on(self->guardian, self->fault);
}

static bool copy_may_go_on(void *context)
{
    const filler_t *self = context;

    return cache_access_may_go_on(self->guardian, self->fault);
}

static bool entry_stamp(filler_t *self, placed_t *placed)
{
    const Pb__FileEntry *entry = placed->item.entry;
    struct stat status;

    if (fstatat(self->scratch->fd, entry->path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return refuse_unmade(self, entry->path);
    placed->stamp = stamp_of(&status);
    if (entry->kind == PB__FILE_ENTRY__KIND__FOLDER)
        placed->stamp.modified = 0;
    else if (entry->size >= WORTH_A_TICK || placed->shared)
        self->latest_large = MAX(self->latest_large, placed->stamp.changed);
    return true;
}

static bool entry_make(filler_t *self, placed_t *placed)
{
    const Pb__FileEntry *entry = placed->item.entry;

    if (entry->networked && faccessat(AT_FDCWD, entry->target, F_OK, AT_EACCESS) != 0) {
        self->guardian->preparation.lacks_link = errno != EACCES;
        return fault_set(self->fault, FAULT_FAILED,
                         "the attached link '%s' leads to '%s', which this worker cannot reach: %m",
                         basename(entry->path), entry->target);
    }
    if (!cache_entry_select(self, placed->item.cache_entry))
        return false;

    file_source_t source = {self->fd, entry->offset, copy_may_go_on, .context = self};

    placed->shared = false;
    if (!file_copy_entry(self->scratch->fd, entry, &source))
        return errno != ECANCELED && refuse_unmade(self, entry->path);
    return entry_stamp(self, placed);
}

/* If that fails they stay missing, and are copied. */
static bool large_share(filler_t *self)
{
    scratch_t *scratch = self->scratch;
    const placements_t *all = &scratch->placed;

    if (!cache_access_await(self->guardian, self->fault))
        return false;
    scratch->inputs = shared_inputs_new(scratch, self->guardian);
    if (scratch->inputs)
        scratch->fd = scratch->inputs->overlay.folder;
    for (size_t i = 0; i < all->count; i++)
        if (all->at[i].shared && !entry_stamp(self, &all->at[i]))
            return false;
    return true;
}

static int64_t file_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return fs_nanoseconds(now);
}

/* With a limit, since the clock may have been set back. */
static void tick_await(int64_t after)
{
    for (int pauses = 0; pauses < TICK_PAUSES && file_clock() <= after; pauses++)
        usleep(TICK_PAUSE);
}

static bool folder_stamp(const filler_t *self, const char *path, stamp_t *stamp)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) - 2}};
    int top = self->scratch->fd;
    struct stat status;

    if (fstatat(top, path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return refuse_unmade(self, path);

    stamp_t now = stamp_of(&status);

    if (stamp_equal(&now, stamp))
        return true;
    if (utimensat(top, path, times, AT_SYMLINK_NOFOLLOW) != 0 ||
        fstatat(top, path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return refuse_unmade(self, path);
    *stamp = stamp_of(&status);
    return true;
}

static bool missing_make(filler_t *self)
{
    const placements_t *all = &self->scratch->placed;

    /* First what can be done while cache entries are on their way. */
    for (size_t i = 0; i < all->count; i++)
        if (!all->at[i].stamp.inode && !all->at[i].item.cache_entry &&
            !entry_make(self, &all->at[i]))
            return false;
    for (size_t i = 0; i < all->count; i++)
        if (!all->at[i].stamp.inode && !entry_make(self, &all->at[i]))
            return false;
    if (!cache_access_await(self->guardian, self->fault))
        return false;
    tick_await(self->latest_large);
    for (size_t i = 0; i < all->count; i++)
        if (S_ISDIR(all->at[i].stamp.mode) &&
            !folder_stamp(self, all->at[i].item.entry->path, &all->at[i].stamp))
            return false;
    return folder_stamp(self, ".", &self->scratch->top);
}

static bool old_remove(filler_t *self, const task_name_t *task)
{
    scratch_t *scratch = self->scratch;
    layout_t layout = {0};
    bool done =
        task_files_layout(&scratch->task_files, self->guardian, task, &layout, self->fault) &&
        account_enter(&scratch->account, self->fault) && placed_replace(self, &layout);

    if (scratch->adopts)
        kept_adopt(scratch);
    scratch->adopts = false;
    account_leave(&scratch->account);
    free(layout.at);
    return done;
}

static bool new_make(filler_t *self, bool may_clear)
{
    scratch_t *scratch = self->scratch;
    bool shares = may_clear && shared_inputs_pay(scratch, self->guardian);

    if (shares && !scratch_clear(scratch, self->fault))
        return false;
    cache_entries_request(self);

    bool done = (!shares || large_share(self)) && account_enter(&scratch->account, self->fault) &&
                missing_make(self);

    account_leave(&scratch->account);
    return done;
}

static bool fill_run(scratch_t *self, guardian_t *guardian, const task_name_t *task, bool may_clear,
                     fault_t *fault)
{
    filler_t filler = {self, guardian, fault, .fd = -1};

    if (!self->whole || task_files_vary(&self->task_files, guardian))
        self->whole = old_remove(&filler, task) && new_make(&filler, may_clear);
    self->filled_at = file_clock();
    fs_close_quietly(filler.fd);
    return self->whole;
}

bool scratch_fill(scratch_t *self, guardian_t *guardian, const task_name_t *task, fault_t *fault)
{
    return fill_run(self, guardian, task, true, fault);
}

bool scratch_refill(scratch_t *self, guardian_t *guardian, const task_name_t *task, fault_t *fault)
{
    return fill_run(self, guardian, task, false, fault);
}
