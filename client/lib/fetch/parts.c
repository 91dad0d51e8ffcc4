#include "client/lib/fetch/parts.h"

#include "client/lib/attach/part_name.h"
#include "client/lib/connection/home.h"
#include "common/base/fs.h"
#include "common/files/file_copy.h"
#include "common/files/file_path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define NAMELESS_LIMIT 32  /* each takes a descriptor until all of its task's files have come */
#define HOST_TAG_LENGTH 12 /* ".jm-" and eight digits */

/* A lock on a folder does not show on other machines. */
#define ABANDONED_SECONDS (7L * 24 * 3600)

static const char *name_new(arena_t *arena)
{
    const char *host = home_host_name(arena);

    return arena_format(arena, ".jm-%.8s%08x.part",
                        digest_name(digest_of(host, strlen(host)).bytes).text,
                        randombytes_random());
}

static bool is_abandoned(int fd, const char *name, const char *own_name)
{
    struct stat status;

    return flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
           (strncmp(name, own_name, HOST_TAG_LENGTH) == 0 ||
            status.st_mtime < time(NULL) - ABANDONED_SECONDS);
}

static void leftovers_remove(const parts_t *self, const char *parent)
{
    arena_t arena = {0};
    const char *folder = target_absolute(self->target, &arena, parent);
    const char *own_name = name_new(&arena);
    DIR *list = opendir(folder);

    for (const struct dirent *found; list && (found = readdir(list));) {
        int fd =
            is_part_name(found->d_name)
                ? openat(dirfd(list), found->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                : -1;

        if (fd < 0)
            continue;
        if (is_abandoned(fd, found->d_name, own_name))
            fs_remove_tree(arena_format(&arena, "%s/%s", folder, found->d_name));
        close(fd);
    }
    if (list)
        closedir(list);
    arena_clear(&arena);
}

/* A rename cannot leave its mount, nor its subvolume. */
static hidden_folder_t *hidden_find(parts_t *self, const char *folder)
{
    struct statx status = {0};

    if (statx(self->target->fd, folder, AT_EMPTY_PATH, STATX_MNT_ID, &status) != 0)
        return NULL;

    hidden_folder_t wanted = {makedev(status.stx_dev_major, status.stx_dev_minor),
                              status.stx_mnt_id, .lock = -1};

    for (hidden_folder_t *each = self->hidden.at; each < self->hidden.at + self->hidden.count;
         each++)
        if (each->device == wanted.device && each->mount == wanted.mount)
            return each;
    wanted.parent = arena_string(&self->arena, *folder ? folder : ".");
    leftovers_remove(self, wanted.parent);
    VECTOR_PUSH(self->hidden, wanted);
    return &self->hidden.at[self->hidden.count - 1];
}

void parts_open(parts_t *self, target_t *target)
{
    *self = (parts_t){target, .may_be_nameless = access("/proc/self/fd", X_OK) == 0};
    VECTOR_RESERVE(self->hidden, 1);
    if (faccessat(target->fd, ".", W_OK, AT_EACCESS) == 0)
        hidden_find(self, "");
}

/* Another fetch may take it for abandoned in the instant before it is locked. */
static bool hidden_make(parts_t *self, hidden_folder_t *hidden)
{
    while (!hidden->path) {
        const char *path =
            arena_format(&self->arena, "%s/%s", hidden->parent, name_new(&self->arena));
        struct stat status;

        if (mkdirat(self->target->fd, path, S_IRWXU) != 0)
            return false;
        hidden->lock = openat(self->target->fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (hidden->lock < 0 && errno != ENOENT)
            return false;
        while (flock(hidden->lock, LOCK_EX) != 0 && errno == EINTR)
            continue;
        if (target_stat(self->target, path, &status))
            hidden->path = path;
        else if (hidden->lock >= 0)
            close(hidden->lock);
    }
    return true;
}

static const char *path_new(parts_t *self, const char *folder)
{
    hidden_folder_t *hidden = hidden_find(self, folder);

    return hidden && hidden_make(self, hidden)
               ? arena_format(&self->arena, "%s/%" PRIu64, hidden->path, ++self->named)
               : NULL;
}

static void hidden_remove(parts_t *self, bool only_empty)
{
    for (hidden_folder_t *each = self->hidden.at; each < self->hidden.at + self->hidden.count;
         each++) {
        if (!each->path)
            continue;
        if (!only_empty)
            fs_remove_tree(target_absolute(self->target, &self->arena, each->path));
        else if (unlinkat(self->target->fd, each->path, AT_REMOVEDIR) != 0)
            continue;
        close(each->lock);
        each->path = NULL;
    }
}

void parts_tidy(parts_t *self)
{
    hidden_remove(self, true);
}

void parts_close(parts_t *self)
{
    hidden_remove(self, false);
    free(self->hidden.at);
    arena_clear(&self->arena);
}

bool part_make_file(parts_t *self, const char *folder, part_t *part)
{
    int top = self->target->fd;

    *part = PART_NONE;
    if (*folder)
        hidden_find(self, folder);
    if (self->may_be_nameless && self->nameless < NAMELESS_LIMIT)
        part->fd = openat(top, *folder ? folder : ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (part->fd >= 0)
        self->nameless++;
    else if ((part->path = path_new(self, folder)))
        part->fd = openat(top, part->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return part->fd >= 0;
}

/* Closing a copy of a descriptor reports what closing the last one would. */
bool part_written(part_t *part)
{
    int fd = part->path ? part->fd : fcntl(part->fd, F_DUPFD_CLOEXEC, 0);

    if (part->path)
        part->fd = -1;
    return fd >= 0 && close(fd) == 0;
}

int part_open(const parts_t *self, part_t *part)
{
    if (part->fd < 0)
        part->fd = openat(self->target->fd, part->path, O_RDONLY | O_CLOEXEC);
    return part->fd;
}

bool part_make_link(parts_t *self, const char *folder, const char *text, part_t *part)
{
    *part = (part_t){-1, path_new(self, folder)};
    return part->path && symlinkat(text, self->target->fd, part->path) == 0;
}

static bool file_copy_make(parts_t *self, const char *folder, int source, part_t *part)
{
    struct stat status;

    return fstat(source, &status) == 0 && part_make_file(self, folder, part) &&
           file_copy(part->fd, &(file_source_t){.fd = source}, (uint64_t)status.st_size) &&
           target_stamp_file(part->fd, status.st_mode & ACCESSPERMS,
                             fs_nanoseconds(status.st_mtim)) &&
           part_written(part);
}

bool part_make_copy(parts_t *self, const char *folder, const char *path, part_t *part)
{
    char text[PATH_MAX] = "";
    struct stat status;

    if (!target_stat(self->target, path, &status))
        return false;
    if (S_ISLNK(status.st_mode))
        return readlinkat(self->target->fd, path, text, sizeof text - 1) > 0 &&
               part_make_link(self, folder, text, part) &&
               target_set_time(self->target, part->path, fs_nanoseconds(status.st_mtim));

    int source = target_open_file(self->target, path, &status);
    bool copied = source >= 0 && file_copy_make(self, folder, source, part);

    fs_close_quietly(source);
    return copied;
}

static bool nameless_link(const parts_t *self, const part_t *part, const char *path)
{
    char name[32];

    snprintf(name, sizeof name, "/proc/self/fd/%d", part->fd);
    return linkat(AT_FDCWD, name, self->target->fd, path, AT_SYMLINK_FOLLOW) == 0;
}

static bool part_rename(parts_t *self, part_t *part, const char *path)
{
    bool placed = part->path ? target_move(self->target, part->path, path)
                             : nameless_link(self, part, path) ||
                                   (errno == ENOENT && target_make_way(self->target, path) &&
                                    nameless_link(self, part, path));

    if (placed && part->path)
        *part = PART_NONE;
    if (placed)
        part_discard(self, part);
    return placed;
}

bool part_place(parts_t *self, part_t *part, const char *path)
{
    if (part_rename(self, part, path))
        return true;
    if (errno != EXDEV)
        return false;

    const char *folder = file_path_folder(&self->arena, path);
    part_t copy = PART_NONE;
    bool placed = (part->path ? part_make_copy(self, folder, part->path, &copy)
                              : file_copy_make(self, folder, part->fd, &copy)) &&
                  part_rename(self, &copy, path);

    part_discard(self, placed ? part : &copy);
    return placed;
}

const char *parts_displace(parts_t *self, const char *path, part_t *part)
{
    const char *folder = file_path_folder(&self->arena, path);
    const char *held = path_new(self, folder);
    int top = self->target->fd;

    if (!held)
        return NULL;
    if (part) {
        if (!part_place(self, part, held))
            return NULL;
        if (renameat2(top, held, top, path, RENAME_EXCHANGE) == 0)
            return held;
        *part = (part_t){-1, held};
        held = path_new(self, folder);
    }
    if (!held || !target_move(self->target, path, held))
        return NULL;
    if (!part || part_place(self, part, path))
        return held;

    int cause = errno;

    target_move(self->target, held, path);
    errno = cause;
    return NULL;
}

void part_discard(parts_t *self, part_t *part)
{
    int cause = errno;

    if (part->path)
        unlinkat(self->target->fd, part->path, 0);
    else if (part->fd >= 0)
        self->nameless--;
    fs_close_quietly(part->fd);
    *part = PART_NONE;
    errno = cause;
}
