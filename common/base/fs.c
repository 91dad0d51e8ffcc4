#include "common/base/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PASS_STEP (4 * MIB)
#define PASS_KEPT (FS_PASSING_SIZE / 3) /* of its start, and behind where it has got to */

static bool folder_make(const char *path, mode_t mode)
{
    struct stat status;

    if (mkdir(path, mode) == 0)
        return true;

    int cause = errno;

    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    errno = cause == EEXIST ? ENOTDIR : cause;
    return false;
}

bool fs_make_folders(const char *path, mode_t mode, fault_t *fault)
{
    char *prefix = mem_string(path);
    bool made = folder_make(path, mode);

    if (!made && errno == ENOENT && *path) {
        made = true;
        for (char *slash = prefix; made && (slash = strchr(slash + 1, '/'));) {
            *slash = '\0';
            made = folder_make(prefix, mode);
            *slash = '/';
        }
        made = made && folder_make(path, mode);
    }
    if (!made)
        fault_record(fault, FAULT_INPUT, "cannot make the folder '%s': %m", path);
    free(prefix);
    return made;
}

void fs_close_quietly(int fd)
{
    int cause = errno;

    if (fd >= 0)
        close(fd);
    errno = cause;
}

bool fs_close(int fd, bool succeeded)
{
    if (succeeded)
        return close(fd) == 0;
    fs_close_quietly(fd);
    return false;
}

bool fs_write_all(int fd, const void *data, size_t size)
{
    for (const char *next = data; size > 0;) {
        ssize_t written = write(fd, next, size);

        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        next += written;
        size -= (size_t)written;
    }
    return true;
}

bool fs_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

        if (got == 0)
            errno = ENODATA;
        if (got <= 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(got, 0);
    }
    return true;
}

static bool read_to_end(int fd, size_t limit, bytes_t *out)
{
    for (size_t start = out->count;;) {
        VECTOR_RESERVE(*out, 4 * KIB);
        ssize_t got = read(fd, out->at + out->count, out->capacity - out->count - 1);

        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return false;
        out->count += (size_t)got;
        out->at[out->count] = '\0';
        if (out->count - start > limit) {
            errno = EFBIG;
            return false;
        }
        if (got == 0)
            return true;
    }
}

bool fs_read_file(const char *path, size_t limit, bytes_t *out, fault_t *fault)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool read = fd >= 0 && read_to_end(fd, limit, out);

    if (!read && errno == EFBIG)
        fault_record(fault, FAULT_INPUT, "cannot read '%s': it is over %zu bytes", path, limit);
    else if (!read)
        fault_record(fault, FAULT_INPUT, "cannot read '%s': %m", path);
    fs_close_quietly(fd);
    return read;
}

bool fs_replace_file(const char *path, const void *data, size_t size, mode_t mode, fault_t *fault)
{
    char *draft = mem_format("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool renamed =
        fd >= 0 &&
        fs_close(fd, fs_write_all(fd, data, size) && fchmod(fd, mode) == 0 && fsync(fd) == 0) &&
        rename(draft, path) == 0;
    bool done = renamed && fs_sync_folder(dirname(draft));

    if (!done)
        fault_record(fault, FAULT_INPUT, "cannot write '%s': %m", path);
    if (fd >= 0 && !renamed)
        unlink(draft);
    free(draft);
    return done;
}

void fs_pass_through(int fd, uint64_t from, uint64_t to)
{
    if (from / PASS_STEP == to / PASS_STEP)
        return;
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (to >= FS_PASSING_SIZE)
        posix_fadvise(fd, (off_t)(to - 2 * PASS_KEPT), PASS_KEPT, POSIX_FADV_DONTNEED);
}

bool fs_sync_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd >= 0 && fs_close(fd, fsync(fd) == 0);
}

bool fs_sync_disk(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd >= 0 && fs_close(fd, syncfs(fd) == 0);
}

bool fs_remove_tree(const char *path)
{
    char *roots[] = {(char *)path, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    int cause = 0;

    if (!walk)
        return false;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_D) {
            if (remove(entry->fts_accpath) != 0 && errno != ENOENT && cause == 0)
                cause = errno;
        } else if ((entry->fts_statp->st_mode & S_IRWXU) != S_IRWXU) {
            if (fchmodat(AT_FDCWD, entry->fts_accpath, S_IRWXU, AT_SYMLINK_NOFOLLOW) != 0)
                continue; /* removing it will say why */
        }
    }
    fts_close(walk);
    errno = cause;
    return cause == 0;
}

int fs_lock(const char *path, bool wait)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd >= 0 && flock(fd, wait ? LOCK_EX : LOCK_EX | LOCK_NB) != 0) {
        fs_close_quietly(fd);
        return -1;
    }
    return fd;
}
