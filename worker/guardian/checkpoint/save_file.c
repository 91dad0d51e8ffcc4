#include "worker/guardian/checkpoint/save_file.h"

#include "common/base/fs.h"
#include "common/files/file_path.h"
#include "common/files/results_stream.h"
#include "worker/files/spool.h"
#include "worker/guardian/files/cache_access.h"
#include "worker/guardian/files/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const set_place_t *place;
    save_file_t *save;
    digester_t *digester;
    results_writer_t writer;
    arena_t arena;
    fault_t *fault;
} maker_t;

static bool refuse_unwritten(fault_t *fault)
{
    return fault_set(fault, FAULT_FAILED, "the worker cannot write a copy of it: %m");
}

/* A long copy must not keep the task alive after workerd has gone. */
static bool bytes_take(void *context, const bytes_t *bytes, fault_t *fault)
{
    maker_t *self = context;
    struct pollfd workerd = {self->place->guardian->frames.fd, .events = POLLRDHUP};

    if (poll(&workerd, 1, 0) > 0)
        return fault_set(fault, FAULT_FAILED, "the worker has gone");
    digester_add(self->digester, bytes->at, bytes->count);
    if (digester_size(self->digester) > OUTPUT_LIMIT)
        return fault_set(fault, FAULT_INPUT, "it is over %lu GiB", OUTPUT_LIMIT / GIB);
    return fs_write_all(self->save->fd, bytes->at, bytes->count) || refuse_unwritten(fault);
}

static bool removals_write(maker_t *self)
{
    const scratch_t *scratch = self->place->scratch;
    struct stat status;

    for (size_t i = 0; i < scratch->placed.count; i++) {
        const Pb__FileEntry *given = scratch->placed.at[i].item.entry;
        const char *path = file_path_within(self->writer.work, given->path);

        if (path && *path && file_set_covers(self->place->paths, path) &&
            fstatat(scratch->fd, given->path, &status, AT_SYMLINK_NOFOLLOW) != 0 &&
            errno == ENOENT && !results_write_removal(&self->writer, given, self->fault))
            return false;
    }
    return true;
}

/* The next attempt gets an input that is as it was given anyway. */
static bool file_write(maker_t *self, const set_file_t *file)
{
    const scratch_t *scratch = self->place->scratch;
    const char *path = file_path_resolve(&self->arena, self->writer.work, file->path);
    const placed_t *placed = scratch_find_placed(scratch, path);
    stamp_t now = stamp_of(&file->status);

    if (placed &&
        (stamp_equal(&now, &placed->stamp) || (S_ISDIR(now.mode) && S_ISDIR(placed->stamp.mode))))
        return true;
    return results_write(&self->writer, scratch->fd, path, &file->status,
                         placed ? placed->item.entry : NULL, self->fault);
}

/* What lies beyond a link is elsewhere, and is saved only if a path names it there. */
static bool files_write(maker_t *self, const file_set_t *set)
{
    const scratch_t *scratch = self->place->scratch;
    const char *link = NULL;

    self->writer = (results_writer_t){.drain = bytes_take,
                                      .context = self,
                                      .work = scratch->task_files.manifest.work,
                                      .root = scratch->inputs ? scratch->inputs->overlay.root : -1};

    bool going = account_enter(&scratch->account, self->fault) && removals_write(self);

    for (size_t i = 0; going && i < set->files.count; i++) {
        const set_file_t *file = &set->files.at[i];

        if (link && file_path_within(link, file->path))
            continue;
        link = S_ISLNK(file->status.st_mode) ? file->path : NULL;
        going = file_write(self, file);
    }
    going = going && results_flush_pending(&self->writer, self->fault);
    account_leave(&scratch->account);
    free(self->writer.pending.at);
    arena_clear(&self->arena);
    return going;
}

static const cache_entry_t *entry_of(save_file_t *self, const set_place_t *place)
{
    cache_entry_t entry = cache_entry_for_stream(place->guardian->job.ids.id, place->task,
                                                 self->id.attempt, self->id.stream);

    return arena_copy(&self->contents.arena, &entry, sizeof entry);
}

static bool contents_read(save_file_t *self, const set_place_t *place, fault_t *fault)
{
    return inherited_read_stream(&self->contents, &(file_source_t){self->fd, .checked = true},
                                 &(inherited_stream_t){entry_of(self, place), self->id.size},
                                 fault);
}

save_file_t *save_file_make(const set_place_t *place, const file_set_t *set, save_t id,
                            fault_t *fault)
{
    save_file_t *self = mem_copy(&(save_file_t){.id = id}, sizeof *self);
    maker_t maker = {place, self, digester_new(), .fault = fault};

    self->spooled =
        spool_path(place->guardian->spool, place->guardian->preparation.exec_id, id.stream);
    self->fd = open(self->spooled, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    bool made =
        self->fd >= 0 ? !place->scratch || files_write(&maker, set) : refuse_unwritten(fault);

    self->id.size = digester_size(maker.digester);
    self->digest = digester_finish(&maker.digester);
    if (!made || !contents_read(self, place, fault))
        save_file_destroy(&self);
    return self;
}

save_file_t *save_file_fetch(const set_place_t *place, save_t id, fault_t *fault)
{
    save_file_t *self = mem_copy(&(save_file_t){.id = id}, sizeof *self);
    const cache_entry_t *entry = entry_of(self, place);

    self->fd = cache_access_open(place->guardian, entry, fault);
    if (self->fd >= 0 && contents_read(self, place, fault))
        return self;
    if (self->fd >= 0) {
        cache_access_discard(place->guardian, entry, self->fd);
        fault_record(fault, FAULT_FAILED, INPUT_DAMAGED_WORDS);
    }
    save_file_destroy(&self);
    return NULL;
}

void save_file_destroy(save_file_t **self)
{
    if (!*self)
        return;
    fs_close_quietly((*self)->fd);
    if ((*self)->spooled)
        unlink((*self)->spooled);
    free((*self)->spooled);
    inherited_free(&(*self)->contents);
    free((*self)->chunks.at);
    free(*self);
    *self = NULL;
}

bool saved_entry_is_prefix(const Pb__FileEntry *entry, int work)
{
    int fd = entry->kind == PB__FILE_ENTRY__KIND__FILE
                 ? openat(work, entry->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                 : -1;

    return fd >= 0 && fs_close(fd, digest_matches_file(entry->digest.data, fd, entry->size));
}

/* In the current directory. The attached files may be others by now, so a folder may be missing. */
static bool entry_unpack(const save_file_t *self, const Pb__FileEntry *entry, fault_t *fault)
{
    arena_t arena = {0};
    const char *folder = file_path_folder(&arena, entry->path);
    struct stat status;
    bool done = entry->outside || (entry->kind == PB__FILE_ENTRY__KIND__FOLDER &&
                                   lstat(entry->path, &status) == 0 && S_ISDIR(status.st_mode));

    if (!done && fs_remove_tree(entry->path))
        done =
            entry->kind == PB__FILE_ENTRY__KIND__REMOVED ||
            ((!*folder || fs_make_folders(folder, FOLDER_MODE_PLAIN, fault)) &&
             file_copy_entry(AT_FDCWD, entry, &(file_source_t){self->fd, .offset = entry->offset}));
    if (!done)
        fault_record(fault, FAULT_FAILED, "the worker cannot put back the checkpoint '%.300s': %m",
                     entry->path);
    arena_clear(&arena);
    return done;
}

bool save_file_unpack(const save_file_t *self, const set_place_t *place, bool keeps_longer,
                      fault_t *fault)
{
    const account_t *account = &place->scratch->account;
    bool going = account_enter(account, fault) &&
                 (fchdir(place->work) == 0 || result_refuse_unread(".", fault));

    for (size_t i = 0; going && i < self->contents.files.count; i++) {
        const Pb__FileEntry *entry = self->contents.files.at[i].item.entry;

        going = (keeps_longer && saved_entry_is_prefix(entry, place->work)) ||
                entry_unpack(self, entry, fault);
    }
    account_leave(account);
    return (chdir("/") == 0 || result_refuse_unread("/", fault)) && going;
}

/* Removals come first, and the rest in order of path. */
static int entry_order(const void *path, const void *file)
{
    const Pb__FileEntry *entry = ((const inherited_file_t *)file)->item.entry;

    return entry->kind == PB__FILE_ENTRY__KIND__REMOVED ? 1 : file_path_compare(path, entry->path);
}

const Pb__FileEntry *save_file_find(const save_file_t *self, const char *path)
{
    const inherited_file_t *found =
        self && self->contents.files.count
            ? bsearch(path, self->contents.files.at, self->contents.files.count, sizeof *found,
                      entry_order)
            : NULL;

    return found && found->item.entry->kind == PB__FILE_ENTRY__KIND__FILE ? found->item.entry
                                                                          : NULL;
}

bool save_files_agree(const save_file_t *one, const save_file_t *other)
{
    bool agree = one->contents.files.count == other->contents.files.count;

    for (size_t i = 0; agree && i < one->contents.files.count; i++) {
        const Pb__FileEntry *left = one->contents.files.at[i].item.entry;
        const Pb__FileEntry *right = other->contents.files.at[i].item.entry;

        agree = strcmp(left->path, right->path) == 0 && left->mode == right->mode &&
                layout_entries_agree(left, right);
    }
    return agree;
}
