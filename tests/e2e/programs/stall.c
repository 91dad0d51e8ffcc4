/* For LD_PRELOAD: a sync waits while the file that STALL names is locked. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(default)

int fdatasync(int fildes)
{
    int gate = open(getenv("STALL") ?: "", O_RDONLY | O_CLOEXEC);

    if (gate >= 0) {
        flock(gate, LOCK_SH);
        close(gate);
    }
    return (int)syscall(SYS_fdatasync, fildes);
}
