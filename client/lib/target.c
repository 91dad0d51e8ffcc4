#include "client/lib/target.h"

#include "common/file_copy.h"
#include "common/file_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define MARK_NAME "user.jobmanager.failed"
#define READ_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

/* Is `result`, with errno as it was. */
static bool closing(int fd, bool result)
{
    int cause = errno;

    if (fd >= 0)
        close(fd);
    errno = cause;
    return result;
}

bool target_open(target_t *self, const char *folder)
{
    snprintf(self->draft, sizeof self->draft, ".jm-%08x%08x.part", randombytes_random(),
             randombytes_random());
    self->fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return self->fd >= 0;
}

void target_close(target_t *self)
{
    if (self->fd >= 0)
        closing(self->fd, unlinkat(self->fd, self->draft, 0));
    self->fd = -1;
}

/* Opens the folder that `*path` lies in, and leaves its last name there. */
static int folder_open(const target_t *self, const char **path, bool make)
{
    int fd = fcntl(self->fd, F_DUPFD_CLOEXEC, 0);

    for (const char *slash; fd >= 0 && (slash = strchr(*path, '/')); *path = slash + 1) {
        char name[NAME_MAX + 2];

        snprintf(name, sizeof name, "%.*s", (int)(slash - *path), *path);
        int next = openat(fd, name, FOLDER_FLAGS);

        if (next < 0 && errno == ENOENT && make &&
            (mkdirat(fd, name, ACCESSPERMS) == 0 || errno == EEXIST))
            next = openat(fd, name, FOLDER_FLAGS);
        closing(fd, true);
        fd = next;
    }
    return fd;
}

static bool content_matches(int folder, const char *name, const struct stat *status,
                            const content_t *content)
{
    if (content->kind == PB__FILE_ENTRY__KIND__FOLDER)
        return S_ISDIR(status->st_mode);
    if (content->kind == PB__FILE_ENTRY__KIND__LINK) {
        char text[PATH_MAX];
        ssize_t length = readlinkat(folder, name, text, sizeof text);
        digest_t digest = digest_of(text, (size_t)MAX(length, 0));

        return length > 0 && memcmp(&digest, &content->digest, sizeof digest) == 0;
    }
    if (!S_ISREG(status->st_mode) || (uint64_t)status->st_size != content->size)
        return false;

    int fd = openat(folder, name, READ_FLAGS);

    return closing(fd, fd >= 0 && digest_matches_file(content->digest.bytes, fd, content->size));
}

target_state_t target_look(const target_t *self, const char *path, const content_t *content)
{
    int folder = folder_open(self, &path, false);
    struct stat status;

    if (folder < 0 || fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return closing(folder, errno == ENOENT) ? TARGET_FREE : TARGET_TAKEN;
    return closing(folder, content_matches(folder, path, &status, content)) ? TARGET_SAME
                                                                            : TARGET_TAKEN;
}

/* NFS has no RENAME_NOREPLACE, but it has links, which replace nothing either. */
static bool name_move(int from_folder, const char *from, int to_folder, const char *to)
{
    if (renameat2(from_folder, from, to_folder, to, RENAME_NOREPLACE) == 0)
        return true;
    return errno == EINVAL && linkat(from_folder, from, to_folder, to, 0) == 0 &&
           unlinkat(from_folder, from, 0) == 0;
}

bool target_move(const target_t *self, const char *from, const char *to, bool replace)
{
    int from_folder = folder_open(self, &from, false);
    int to_folder = from_folder >= 0 ? folder_open(self, &to, true) : -1;
    bool moved = to_folder >= 0 && (replace ? renameat(from_folder, from, to_folder, to) == 0
                                            : name_move(from_folder, from, to_folder, to));

    return closing(from_folder, closing(to_folder, moved));
}

bool target_make_folder(const target_t *self, const char *path)
{
    int folder = folder_open(self, &path, true);

    return closing(folder, folder >= 0 && mkdirat(folder, path, ACCESSPERMS) == 0);
}

static bool name_remove(const target_t *self, const char *path, int flags)
{
    int folder = folder_open(self, &path, false);

    return closing(folder, folder >= 0 && unlinkat(folder, path, flags) == 0);
}

void target_remove(const target_t *self, const char *path)
{
    name_remove(self, path, 0);
}

void target_prune(const target_t *self, const char *path)
{
    char *rest = mem_string(path);

    do
        rest[file_path_folder_length(rest)] = 0;
    while (*rest && name_remove(self, rest, AT_REMOVEDIR));
    free(rest);
}

int target_draft_file(const target_t *self, uint32_t mode)
{
    int fd;

    do
        fd = openat(self->fd, self->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    (mode & ACCESSPERMS) | S_IRUSR);
    while (fd < 0 && errno == EEXIST && unlinkat(self->fd, self->draft, 0) == 0);
    return fd;
}

bool target_draft_link(const target_t *self, const char *text)
{
    unlinkat(self->fd, self->draft, 0);
    return symlinkat(text, self->fd, self->draft) == 0;
}

static bool draft_copy_file(const target_t *self, int source)
{
    struct stat status;
    int fd =
        source >= 0 && fstat(source, &status) == 0 ? target_draft_file(self, status.st_mode) : -1;

    if (fd < 0 || !file_copy(fd, &(file_source_t){.fd = source}, (uint64_t)status.st_size))
        return closing(fd, false);
    return close(fd) == 0;
}

bool target_draft_copy(const target_t *self, const char *path)
{
    int folder = folder_open(self, &path, false);
    char text[PATH_MAX] = "";

    if (folder < 0 || readlinkat(folder, path, text, sizeof text - 1) > 0)
        return closing(folder, folder >= 0 && target_draft_link(self, text));

    int source = openat(folder, path, READ_FLAGS);

    return closing(folder, closing(source, draft_copy_file(self, source)));
}

static int file_open(const target_t *self, const char *path)
{
    int folder = folder_open(self, &path, false);
    int fd = folder >= 0 ? openat(folder, path, READ_FLAGS) : -1;

    closing(folder, true);
    return fd;
}

bool target_mark(const target_t *self, const char *path, const failure_mark_t *mark)
{
    int fd = file_open(self, path);

    return closing(fd, fd >= 0 && fsetxattr(fd, MARK_NAME, mark, sizeof *mark, 0) == 0);
}

void target_unmark(const target_t *self, const char *path)
{
    int fd = file_open(self, path);

    closing(fd, fd >= 0 && fremovexattr(fd, MARK_NAME) == 0);
}

bool target_is_marked(const target_t *self, const char *path, failure_mark_t *mark)
{
    int fd = file_open(self, path);

    return closing(fd, fd >= 0 && fgetxattr(fd, MARK_NAME, mark, sizeof *mark) == sizeof *mark) &&
           target_look(self, path,
                       &(content_t){PB__FILE_ENTRY__KIND__FILE, mark->size, mark->digest}) ==
               TARGET_SAME;
}

bool target_sync(const target_t *self, const char *path)
{
    int fd = file_open(self, path);

    return closing(fd, fd >= 0 ? fsync(fd) == 0 : errno == ELOOP);
}
