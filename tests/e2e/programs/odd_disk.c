/* Preloaded into jm, it makes the disk seem of another kind. ODD_DISK holds any of these words:
 *   plain    no extended attributes, nameless files or flags to rename, as on NFS 3
 *   close    closing a file that holds bytes and was open to write fails, as over a quota
 *   sync     syncing fails
 * and what is under the folder ODD_DISK_NFS is on NFS. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#pragma GCC visibility push(default)

static bool refuses(const char *word, int cause)
{
    const char *words = getenv("ODD_DISK");

    if (!words || !strstr(words, word))
        return false;
    errno = cause;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int fsetxattr(int fd, const char *name, const void *value, size_t size, int flags)
{
    return refuses("plain", EOPNOTSUPP) ? -1
                                        : (int)syscall(SYS_fsetxattr, fd, name, value, size, flags);
}

int openat(int folder, const char *path, int flags, ...)
{
    bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_list rest;

    va_start(rest, flags);
    mode_t mode = nameless || (flags & O_CREAT) ? va_arg(rest, mode_t) : 0;

    va_end(rest);
    return nameless && refuses("plain", EOPNOTSUPP)
               ? -1
               : (int)syscall(SYS_openat, folder, path, flags, mode);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    return flags && refuses("plain", EINVAL)
               ? -1
               : (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int close(int fd)
{
    struct stat status;
    bool written = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
                   (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
    int result = (int)syscall(SYS_close, fd);

    return written && refuses("close", EDQUOT) ? -1 : result;
}

int fsync(int fd)
{
    return refuses("sync", EIO) ? -1 : (int)syscall(SYS_fsync, fd);
}

int statfs(const char *path, struct statfs *status)
{
    const char *folder = getenv("ODD_DISK_NFS");
    int result = (int)syscall(SYS_statfs, path, status);

    if (result == 0 && folder && strncmp(path, folder, strlen(folder)) == 0)
        status->f_type = NFS_SUPER_MAGIC;
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
