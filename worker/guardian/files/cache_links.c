#include "worker/guardian/files/cache_links.h"

#include "common/base/fs.h"
#include "common/files/file_copy.h"
#include "worker/guardian/files/cache_access.h"
#include "worker/guardian/files/cache_turn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* Each slot takes that many from a limit that is the whole account's. */
#define WATCH_LIMIT 256

static bool refuse_unwritable(const char *path, fault_t *fault)
{
    return fault_set(fault, FAULT_FAILED, "cannot write in '%s': %m", path);
}

bool cache_links_make(cache_links_t *self, guardian_t *guardian, const char *name, fault_t *fault)
{
    char *all = mem_format("%s/" CACHE_LINKS, guardian->state);

    *self = (cache_links_t){guardian, mem_format("%s/%s", all, name), .fd = -1};
    if ((mkdir(all, 0700) == 0 || errno == EEXIST) && mkdir(self->path, 0700) == 0)
        self->fd = open(self->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(all);
    return self->fd >= 0 || refuse_unwritable(self->path, fault);
}

static int link_open(const cache_links_t *self, const cache_link_t *link)
{
    return openat(self->fd, digest_name(link->digest.bytes).text, O_RDONLY | O_CLOEXEC);
}

static void link_remove(const cache_links_t *self, const cache_link_t *link)
{
    int fd = link_open(self, link);
    cache_check_t turn;

    if (fd >= 0 && cache_turn_begin(&turn, self->guardian, fd, CACHE_TURN_PERSISTS)) {
        unlinkat(self->fd, digest_name(link->digest.bytes).text, 0);
        cache_turn_end(&turn, self->guardian);
    }
    fs_close_quietly(fd);
}

void cache_links_remove(cache_links_t *self)
{
    for (size_t i = 0; i < self->all.count; i++)
        link_remove(self, &self->all.at[i]);
    if (self->all.count > 0)
        cache_access_announce(self->guardian, 0);
    fs_close_quietly(self->fd);
    fs_remove_tree(self->path);
    free(self->all.at);
    free(self->path);
}

static bool blob_write(guardian_t *guardian, const Pb__FileEntry *entry, int from, const char *path)
{
    file_source_t source = {from, entry->offset, cache_turn_may_go_on, .context = guardian};
    int fd = open(guardian->cache, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);

    if (fd < 0 ||
        !fs_close(fd, file_copy(fd, &source, entry->size) && cache_access_link(fd, AT_FDCWD, path)))
        return errno == EEXIST;
    cache_checks_note(guardian->cache, path);
    return true;
}

/* During a turn at its source, so that the other slots find it made. */
static bool blob_extract(guardian_t *guardian, const Pb__FileEntry *entry, int from,
                         const cache_entry_t *blob, fault_t *fault)
{
    cache_check_t turn;

    if (!cache_turn_begin(&turn, guardian, from, CACHE_TURN_PREPARES))
        return cache_access_may_go_on(guardian, fault);

    char *path = cache_access_path(guardian, blob);
    bool made = access(path, F_OK) == 0 || blob_write(guardian, entry, from, path) ||
                refuse_unwritable(guardian->cache, fault);

    cache_turn_end(&turn, guardian);
    free(path);
    return made;
}

/* `grown` gets what that may have added to the cache. */
static int blob_open(guardian_t *guardian, const layout_item_t *file, const cache_entry_t *blob,
                     uint64_t *grown, fault_t *fault)
{
    if (memcmp(file->cache_entry, blob, sizeof *blob) == 0)
        return cache_access_open(guardian, blob, fault);

    int fd = cache_access_open_if_here(guardian, blob, fault);
    int source = fd < 0 ? cache_access_open(guardian, file->cache_entry, fault) : -1;

    if (source >= 0 && blob_extract(guardian, file->entry, source, blob, fault)) {
        fd = cache_access_open_if_here(guardian, blob, fault);
        *grown = file->entry->size;
    }
    fs_close_quietly(source);
    return fd;
}

static bool link_make(cache_links_t *self, int fd, digest_t digest, fault_t *fault)
{
    cache_check_t turn;

    if (!cache_turn_begin(&turn, self->guardian, fd, CACHE_TURN_PREPARES))
        return cache_access_may_go_on(self->guardian, fault);

    bool linked = cache_access_link(fd, self->fd, digest_name(digest.bytes).text);
    bool there = linked || errno == EEXIST || refuse_unwritable(self->path, fault);

    cache_turn_end(&turn, self->guardian);
    if (linked)
        VECTOR_PUSH(self->all, (cache_link_t){digest, turn.verdict == CACHE_SOUND
                                                          ? fs_nanoseconds(turn.status.st_ctim)
                                                          : 0});
    return there;
}

bool cache_links_add(cache_links_t *self, const layout_item_t *file, fault_t *fault)
{
    cache_entry_t blob = {0};
    uint64_t grown = 0;

    memcpy(&blob.digest, file->entry->digest.data, DIGEST_SIZE);

    int fd = blob_open(self->guardian, file, &blob, &grown, fault);
    bool linked = fd >= 0 && link_make(self, fd, blob.digest, fault);

    if (grown > 0)
        cache_access_announce(self->guardian, grown);
    fs_close_quietly(fd);
    return linked;
}

static bool link_is_sound(const cache_links_t *self, cache_link_t *link)
{
    struct stat status;

    if (fstatat(self->fd, digest_name(link->digest.bytes).text, &status, 0) != 0)
        return false;
    if (fs_nanoseconds(status.st_ctim) == link->changed)
        return true;

    int fd = link_open(self, link);
    bool sound =
        fd >= 0 && cache_turn_check(self->guardian, &(cache_entry_t){.digest = link->digest}, fd,
                                    CACHE_TURN_PERSISTS);

    link->changed = sound ? fs_nanoseconds(status.st_ctim) : 0;
    fs_close_quietly(fd);
    return sound;
}

bool cache_links_are_sound(cache_links_t *self)
{
    for (size_t i = 0; i < self->all.count; i++)
        if (!link_is_sound(self, &self->all.at[i]))
            return false;
    return true;
}

void cache_links_watch(const cache_links_t *self, int changes)
{
    for (size_t i = 0; i < MIN(self->all.count, WATCH_LIMIT); i++) {
        char *path =
            mem_format("%s/%s", self->path, digest_name(self->all.at[i].digest.bytes).text);

        inotify_add_watch(changes, path, IN_MODIFY);
        free(path);
    }
}
