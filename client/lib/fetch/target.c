#include "client/lib/fetch/target.h"

#include "common/base/fs.h"
#include "common/files/file_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define READ_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

bool target_open(target_t *self, const char *folder)
{
    char real[PATH_MAX];

    self->fd = realpath(folder, real) ? open(real, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    self->root = self->fd >= 0 ? mem_string(real) : NULL;
    return self->fd >= 0;
}

void target_close(target_t *self)
{
    target_relock(self);
    close(self->fd);
    free(self->unlocked.at);
    free(self->root);
}

char *target_absolute(const target_t *self, arena_t *arena, const char *path)
{
    return *path == '/' ? arena_string(arena, path)
                        : arena_format(arena, "%s/%s", self->root, path);
}

char *target_real(const target_t *self, arena_t *arena, const char *path)
{
    char real[PATH_MAX];

    return realpath(target_absolute(self, arena, path), real) ? arena_string(arena, real) : NULL;
}

bool target_stat(const target_t *self, const char *path, struct stat *status)
{
    return fstatat(self->fd, path, status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool mark_read(const target_t *self, const char *path, const struct stat *status, mark_t *mark)
{
    arena_t arena = {0};
    bool found = mark_find(target_absolute(self, &arena, path), status, mark);

    arena_clear(&arena);
    return found;
}

bool target_leads_to_folder(const target_t *self, const char *path)
{
    struct stat status;

    return fstatat(self->fd, path, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

static bool mode_set(const target_t *self, const char *path, mode_t mode)
{
    return fchmodat(self->fd, path, mode, 0) == 0;
}

static bool is_locked(const struct stat *status)
{
    return S_ISDIR(status->st_mode) && (status->st_mode & S_IRWXU) != S_IRWXU;
}

void target_unlock(target_t *self, const char *folder)
{
    struct stat status;

    if (fstatat(self->fd, folder, &status, 0) == 0 && is_locked(&status) &&
        mode_set(self, folder, (status.st_mode & ALLPERMS) | S_IRWXU))
        VECTOR_PUSH(self->unlocked,
                    (unlocked_t){mem_string(folder), status.st_ino, status.st_mode & ALLPERMS});
}

void target_relock(target_t *self)
{
    while (self->unlocked.count > 0) {
        const unlocked_t *folder = &self->unlocked.at[--self->unlocked.count];
        struct stat status;

        if (fstatat(self->fd, folder->path, &status, 0) == 0 && status.st_ino == folder->inode)
            mode_set(self, folder->path, folder->mode);
        free(folder->path);
    }
}

bool target_reach(target_t *self, const char *path, link_test_t *is_followed, void *context)
{
    char *way = mem_string(path);
    bool open = true;

    for (char *slash = way; open && (slash = strchr(slash + 1, '/')); *slash = '/') {
        struct stat status;

        *slash = '\0';
        if (!target_stat(self, way, &status))
            break;
        open = S_ISDIR(status.st_mode) || (is_followed && target_leads_to_folder(self, way) &&
                                           is_followed(context, way, &status));
        if (open && (S_ISLNK(status.st_mode) || is_locked(&status)))
            target_unlock(self, way);
    }
    free(way);
    return open;
}

int target_open_file(const target_t *self, const char *path, const struct stat *status)
{
    int fd = openat(self->fd, path, READ_FLAGS);
    mode_t mode = status->st_mode & ALLPERMS;

    if (fd < 0 && errno == EACCES && mode_set(self, path, mode | S_IRUSR)) {
        fd = openat(self->fd, path, READ_FLAGS);
        mode_set(self, path, mode);
    }
    return fd;
}

bool target_holds(const target_t *self, const char *path, const struct stat *status,
                  const digest_t *digest)
{
    if (S_ISLNK(status->st_mode)) {
        char text[PATH_MAX];
        ssize_t length = readlinkat(self->fd, path, text, sizeof text);
        digest_t found = digest_of(text, (size_t)MAX(length, 0));

        return length > 0 && memcmp(&found, digest, sizeof found) == 0;
    }

    int fd = S_ISREG(status->st_mode) ? target_open_file(self, path, status) : -1;
    bool holds = fd >= 0 && digest_matches_file(digest->bytes, fd, (uint64_t)status->st_size);

    if (fd >= 0)
        close(fd);
    return holds;
}

bool target_matches(const target_t *self, const char *path, const struct stat *status,
                    const content_t *content)
{
    switch (content->kind) {
    case PB__FILE_ENTRY__KIND__FOLDER:
        return S_ISDIR(status->st_mode);
    case PB__FILE_ENTRY__KIND__LINK:
        return S_ISLNK(status->st_mode) && target_holds(self, path, status, &content->digest);
    case PB__FILE_ENTRY__KIND__FILE:
        return S_ISREG(status->st_mode) && (uint64_t)status->st_size == content->size &&
               target_holds(self, path, status, &content->digest);
    default:
        return false;
    }
}

bool target_make_way(const target_t *self, const char *path)
{
    char *way = mem_string(path);
    bool made = true;

    for (char *slash = way; made && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        made = mkdirat(self->fd, way, ACCESSPERMS) == 0 || errno == EEXIST;
    }
    free(way);
    return made;
}

bool target_make_folder(const target_t *self, const char *path)
{
    return mkdirat(self->fd, path, S_IRWXU) == 0 ||
           (errno == ENOENT && target_make_way(self, path) &&
            mkdirat(self->fd, path, S_IRWXU) == 0);
}

/* NFS has no RENAME_NOREPLACE. It has links, which replace nothing either, but not of folders. */
static bool name_move(const target_t *self, const char *from, const char *to)
{
    struct stat status;

    if (renameat2(self->fd, from, self->fd, to, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL)
        return false;
    if (linkat(self->fd, from, self->fd, to, 0) == 0)
        return unlinkat(self->fd, from, 0) == 0;
    if (!target_stat(self, to, &status))
        return renameat(self->fd, from, self->fd, to) == 0;
    errno = EEXIST;
    return false;
}

/* A folder must be writable to move, since its ".." changes. */
static bool locked_folder_move(const target_t *self, const char *from, const char *to)
{
    struct stat status;

    if (!target_stat(self, from, &status) || !is_locked(&status) || !mode_set(self, from, S_IRWXU))
        return false;

    bool moved = name_move(self, from, to);

    mode_set(self, moved ? to : from, status.st_mode & ALLPERMS);
    return moved;
}

bool target_move(target_t *self, const char *from, const char *to)
{
    return name_move(self, from, to) ||
           (errno == ENOENT && target_make_way(self, to) && name_move(self, from, to)) ||
           (errno == EACCES && locked_folder_move(self, from, to));
}

static bool done_if_allowed(int result)
{
    return result == 0 || errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS;
}

bool target_set_time(const target_t *self, const char *path, int64_t modified)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, fs_timespec(modified)};

    return done_if_allowed(utimensat(self->fd, path, times, AT_SYMLINK_NOFOLLOW));
}

/* The set-group-ID bit that it has from the folder above stays. */
bool target_set_folder_mode(const target_t *self, const char *path, uint32_t mode)
{
    struct stat status;

    return fstatat(self->fd, path, &status, 0) == 0 &&
           done_if_allowed(
               fchmodat(self->fd, path, (status.st_mode & ALLPERMS & ~ACCESSPERMS) | mode, 0));
}

bool target_stamp_file(int fd, uint32_t mode, int64_t modified)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, fs_timespec(modified)};

    return done_if_allowed(fchmod(fd, mode)) && done_if_allowed(futimens(fd, times));
}

void target_prune(const target_t *self, const char *path)
{
    char *rest = mem_string(path);

    do
        rest[file_path_folder_length(rest)] = 0;
    while (*rest && unlinkat(self->fd, rest, AT_REMOVEDIR) == 0);
    free(rest);
}
