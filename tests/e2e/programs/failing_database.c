/* For LD_PRELOAD: while the file that FAIL_SYNC or FAIL_WRITE names exists, those calls fail as on
 * a bad disk. They are the ones that SQLite makes. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool fails(const char *variable)
{
    bool failing = access(getenv(variable) ?: "", F_OK) == 0;

    errno = EIO;
    return failing;
}

#pragma GCC visibility push(default)

int fdatasync(int fildes)
{
    return fails("FAIL_SYNC") ? -1 : (int)syscall(SYS_fdatasync, fildes);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return fails("FAIL_WRITE") ? -1 : syscall(SYS_pwrite64, fd, buf, n, offset);
}
