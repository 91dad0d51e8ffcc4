/* For LD_PRELOAD: each sync takes 5 ms longer, as on a hard disk. */
#include <sys/syscall.h>
#include <unistd.h>

#define DELAY_MICROSECONDS 5000

#pragma GCC visibility push(default)

int fsync(int fd)
{
    usleep(DELAY_MICROSECONDS);
    return (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    usleep(DELAY_MICROSECONDS);
    return (int)syscall(SYS_fdatasync, fildes);
}
