/* Brings a scratch folder from what the last task left to what the next one gets. */
#include "common/base/fs.h"
#include "common/files/file_copy.h"
#include "common/files/file_path.h"
#include "worker/guardian/cache_access.h"
#include "worker/guardian/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A file made in the clock tick in which its task starts has to be read to rule out a change. For
 * one this large it is quicker to let the tick pass. */
#define WORTH_A_TICK (4 * MIB)

typedef struct {
    scratch_t *scratch;
    guardian_t *guardian;
    fault_t *fault;
    const cache_entry_t *cache_entry; /* that `fd` holds */
    int fd;
    bool made_large;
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
            new->at[next - 1].stamp = old.at[i].stamp;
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

/* The cache is closed to the owner. */
static bool cache_entries_request(const filler_t *self)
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
    if (cache_entries.count == 0)
        return true;
    if (bytes > DELETER_STEP) /* it may need their room */
        deleter_finish(self->scratch->deleter);
    account_leave(&self->scratch->account);
    cache_access_request(self->guardian, cache_entries.at, cache_entries.count);
    free(cache_entries.at);
    return account_enter(&self->scratch->account, self->fault);
}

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

static bool cache_entry_discard(filler_t *self)
{
    account_leave(&self->scratch->account);
    cache_access_discard(self->guardian, self->cache_entry);
    self->cache_entry = NULL;
    return account_enter(&self->scratch->account, self->fault);
}

static bool copy_may_go_on(void *context)
{
    const filler_t *self = context;

    return cache_access_may_go_on(self->guardian, self->fault);
}

static bool entry_copy(filler_t *self, placed_t *placed, const file_source_t *source)
{
    const Pb__FileEntry *entry = placed->item.entry;
    struct stat status;

    if (!file_copy_entry(self->scratch->fd, entry, source) ||
        fstatat(self->scratch->fd, entry->path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    placed->stamp = stamp_of(&status);
    if (entry->kind == PB__FILE_ENTRY__KIND__FOLDER)
        placed->stamp.modified = 0;
    self->made_large |= entry->size >= WORTH_A_TICK;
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
    for (int tries = 0; tries < 2; tries++) {
        if (!cache_entry_select(self, placed->item.cache_entry))
            return false;

        file_source_t source = {self->fd, entry->offset, copy_may_go_on, .context = self};

        if (!placed->item.cache_entry || file_source_holds(&source, entry))
            return entry_copy(self, placed, &source) ||
                   (errno != ECANCELED && refuse_unmade(self, entry->path));
        if (!copy_may_go_on(self) || !cache_entry_discard(self))
            return false;
    }
    return fault_set(self->fault, FAULT_FAILED, "the worker's copy of '%s' is damaged",
                     basename(entry->path));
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
    struct timespec tick;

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
    if (self->made_large && clock_getres(CLOCK_REALTIME_COARSE, &tick) == 0)
        nanosleep(&tick, NULL);
    for (size_t i = 0; i < all->count; i++)
        if (S_ISDIR(all->at[i].stamp.mode) &&
            !folder_stamp(self, all->at[i].item.entry->path, &all->at[i].stamp))
            return false;
    return folder_stamp(self, ".", &self->scratch->top);
}

bool scratch_fill(scratch_t *self, guardian_t *guardian, const task_name_t *task, fault_t *fault)
{
    filler_t filler = {self, guardian, fault, .fd = -1};
    layout_t layout = {0};
    struct timespec now;

    if (!self->whole || task_files_vary(&self->task_files, guardian)) {
        self->whole = task_files_layout(&self->task_files, guardian, task, &layout, fault) &&
                      account_enter(&self->account, fault) && placed_replace(&filler, &layout);
        if (self->adopts)
            kept_adopt(self);
        self->adopts = false;
        self->whole = self->whole && cache_entries_request(&filler) && missing_make(&filler);
        account_leave(&self->account);
    }
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    self->filled_at = fs_nanoseconds(now);
    free(layout.at);
    if (filler.fd >= 0)
        close(filler.fd);
    return self->whole;
}
