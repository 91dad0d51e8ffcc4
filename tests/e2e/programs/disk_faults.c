/* For LD_PRELOAD: spoils one of the calls that store files. DISK_FAULT names a file that holds
 *   CALL PART N HOW
 * CALL is write, sync, close, link, rename, unlink or any. The Nth such call on a path that
 * contains PART fails with the errno HOW, or for 0 ends the process. A failed sync or close loses
 * all that was written since the last sync, as the kernel may. N is then -1 in the file; an N of 0
 * spoils every call. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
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

/* A child may have inherited the descriptor, so closing alone would not unlock it. */
static void plan_close(int fd)
{
    if (fd >= 0) {
        flock(fd, LOCK_UN);
        syscall(SYS_close, fd);
    }
}

/* Returns -1 unless the plan concerns that path. Its lock orders threads and processes. */
static int plan_open(const char *path, plan_t *plan)
{
    int fd = open(getenv("DISK_FAULT") ?: "", O_RDWR | O_CLOEXEC);

    if (fd < 0)
        return -1;
    flock(fd, LOCK_EX);
    if (plan_read(fd, plan) && plan->left >= 0 && strstr(path, plan->part))
        return fd;
    plan_close(fd);
    return -1;
}

static bool plan_strikes(int fd, const plan_t *plan, const char *call)
{
    if (strcmp(plan->call, call) != 0 && strcmp(plan->call, "any") != 0)
        return false;
    if (plan->left > 0)
        plan_write(fd, plan, plan->left == 1 ? -1 : plan->left - 1);
    if (plan->left <= 1 && plan->how == 0)
        raise(SIGKILL);
    return plan->left <= 1;
}

static bool path_fails(const char *call, const char *path)
{
    plan_t plan = {0};
    int cause = errno, fd = plan_open(path, &plan);
    bool fails = fd >= 0 && plan_strikes(fd, &plan, call);

    plan_close(fd);
    errno = fails ? (int)plan.how : cause;
    return fails;
}

/* What a write replaced, until its file is synced. Bytes that cannot be read count as zeroes. */
typedef struct undo {
    struct undo *earlier;
    ino_t inode;
    off_t offset;
    size_t size;
    bool closed; /* since; a filesystem whose close can fail has then stored it */
    char bytes[];
} undo_t;

static undo_t *undos;

typedef struct {
    const char *name;
    int fd;
    off_t offset; /* of a write; -1 for the file's position */
    size_t size;
} call_t;

static void undo_note(call_t call, const struct stat *status)
{
    undo_t *undo = calloc(1, sizeof *undo + call.size);

    if (fcntl(call.fd, F_GETFL) & O_APPEND)
        call.offset = status->st_size;
    else if (call.offset < 0)
        call.offset = lseek(call.fd, 0, SEEK_CUR);
    *undo = (undo_t){undos, status->st_ino, call.offset, call.size, false};
    syscall(SYS_pread64, call.fd, undo->bytes, call.size, call.offset);
    undos = undo;
}

/* After a sync or a close of the file. */
static void undos_settle(int fd, const struct stat *status, bool is_sync, bool lost)
{
    int flags = fcntl(fd, F_GETFL);

    fcntl(fd, F_SETFL, flags & ~O_APPEND);
    for (undo_t **place = &undos, *undo; (undo = *place);) {
        bool ours = undo->inode == status->st_ino;

        undo->closed |= ours && !is_sync && !lost;
        if (!ours || (!is_sync && undo->closed)) {
            place = &undo->earlier;
            continue;
        }
        if (lost && undo->offset < status->st_size)
            syscall(SYS_pwrite64, fd, undo->bytes,
                    MIN(undo->size, (size_t)(status->st_size - undo->offset)), undo->offset);
        *place = undo->earlier;
        free(undo);
    }
    fcntl(fd, F_SETFL, flags);
}

static bool file_fails(call_t call)
{
    char opened[64], path[PATH_MAX] = "";
    int cause = errno;
    struct stat status;
    plan_t plan = {0};

    snprintf(opened, sizeof opened, "/proc/self/fd/%d", call.fd);

    bool is_file = fstat(call.fd, &status) == 0 &&
                   (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
                   readlink(opened, path, sizeof path - 1) > 0;
    int fd = is_file ? plan_open(path, &plan) : -1;
    bool fails = fd >= 0 && plan_strikes(fd, &plan, call.name);

    if (fd >= 0 && strcmp(call.name, "write") != 0)
        undos_settle(call.fd, &status, strcmp(call.name, "sync") == 0, fails);
    else if (fd >= 0 && call.size && !fails)
        undo_note(call, &status);
    plan_close(fd);
    errno = fails ? (int)plan.how : cause;
    return fails;
}

static bool write_fails(int fd, off_t offset, size_t size)
{
    return file_fails((call_t){"write", fd, offset, size});
}

static int sync_try(long number, int fd)
{
    return file_fails((call_t){.name = "sync", .fd = fd}) ? -1 : (int)syscall(number, fd);
}

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ssize_t write(int fd, const void *data, size_t size)
{
    return write_fails(fd, -1, size) ? -1 : syscall(SYS_write, fd, data, size);
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
    return write_fails(fd, offset, size) ? -1 : syscall(SYS_pwrite64, fd, data, size, offset);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    return pwrite64(fd, data, size, offset);
}

ssize_t copy_file_range(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
                        unsigned flags)
{
    if (write_fails(to, to_offset ? *to_offset : -1, size))
        return -1;
    return syscall(SYS_copy_file_range, from, from_offset, to, to_offset, size, flags);
}

int fsync(int fd)
{
    return sync_try(SYS_fsync, fd);
}

int fdatasync(int fd)
{
    return sync_try(SYS_fdatasync, fd);
}

int close(int fd)
{
    bool fails = (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY &&
                 file_fails((call_t){.name = "close", .fd = fd});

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
