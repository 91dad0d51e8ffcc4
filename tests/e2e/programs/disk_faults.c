/* For LD_PRELOAD: spoils one of the calls that store files. DISK_FAULT names a file that holds
 *   CALL PART N HOW
 * CALL is write, sync, close, link, rename, unlink or any. The Nth such call on a path that
 * contains PART fails with the errno HOW, or for 0 ends the process. A failed sync or close loses
 * the file's first page, as NFS may. N is then -1 in the file; an N of 0 spoils every call. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    char text[256];
    char *call, *part;
    long left, how;
} plan_t;

static bool plan_read(int fd, plan_t *plan)
{
    char *rest = plan->text;

    if (pread(fd, plan->text, sizeof plan->text - 1, 0) <= 0)
        return false;
    plan->call = strsep(&rest, " ");
    plan->part = strsep(&rest, " ");
    if (!rest)
        return false;
    plan->left = strtol(rest, &rest, 10);
    plan->how = strtol(rest, NULL, 10);
    return true;
}

static void plan_write(int fd, const plan_t *plan, long left)
{
    char text[2 * sizeof plan->text];
    int size =
        snprintf(text, sizeof text, "%s %s %6ld %ld\n", plan->call, plan->part, left, plan->how);

    syscall(SYS_pwrite64, fd, text, size, 0);
}

static bool path_fails(const char *call, const char *path)
{
    int cause = errno;
    int fd = open(getenv("DISK_FAULT") ?: "", O_RDWR | O_CLOEXEC);
    plan_t plan = {0};
    bool counts = fd >= 0 && plan_read(fd, &plan) && plan.left >= 0 && strstr(path, plan.part) &&
                  (strcmp(plan.call, call) == 0 || strcmp(plan.call, "any") == 0);

    if (counts && plan.left > 0)
        plan_write(fd, &plan, plan.left == 1 ? -1 : plan.left - 1);
    if (fd >= 0)
        syscall(SYS_close, fd);
    errno = cause;
    if (!counts || plan.left > 1)
        return false;
    if (plan.how == 0)
        raise(SIGKILL);
    errno = (int)plan.how;
    return true;
}

static bool file_fails(const char *call, int fd, bool loses_page)
{
    static const char page[4096];
    char opened[64], path[PATH_MAX] = "";
    int cause = errno;
    struct stat status;

    snprintf(opened, sizeof opened, "/proc/self/fd/%d", fd);
    if (fstat(fd, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) ||
        readlink(opened, path, sizeof path - 1) < 0) {
        errno = cause;
        return false;
    }
    if (!path_fails(call, path))
        return false;
    cause = errno;
    fd = loses_page && status.st_size >= (off_t)sizeof page ? open(opened, O_WRONLY) : -1;
    if (fd >= 0) {
        syscall(SYS_write, fd, page, sizeof page);
        syscall(SYS_close, fd);
    }
    errno = cause;
    return true;
}

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ssize_t write(int fd, const void *data, size_t size)
{
    return file_fails("write", fd, false) ? -1 : syscall(SYS_write, fd, data, size);
}

int fsync(int fd)
{
    return file_fails("sync", fd, true) ? -1 : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fd)
{
    return file_fails("sync", fd, true) ? -1 : (int)syscall(SYS_fdatasync, fd);
}

int close(int fd)
{
    bool fails = (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY && file_fails("close", fd, true);

    return syscall(SYS_close, fd) != 0 || fails ? -1 : 0;
}

int link(const char *from, const char *to)
{
    return path_fails("link", to) ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int rename(const char *from, const char *to)
{
    return path_fails("rename", to) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlink(const char *path)
{
    return path_fails("unlink", path) ? -1 : unlinkat(AT_FDCWD, path, 0);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
