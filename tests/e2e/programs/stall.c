/* For LD_PRELOAD: a sync waits while the file that STALL names is locked. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(default)

int fdatasync(int fildes)
{
    int latch = open(getenv("STALL") ?: "", O_RDONLY | O_CLOEXEC);

    if (latch >= 0) {
        flock(latch, LOCK_SH);
        close(latch);
    }
    return (int)syscall(SYS_fdatasync, fildes);
}
