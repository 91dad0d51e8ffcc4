/* Comes before each C file of `make dist`: what glibc has named or wrapped only since 2.31. */
#pragma once

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MADV_POPULATE_WRITE 23
#define SYS_openat2 __NR_openat2
#define SYS_mount_setattr __NR_mount_setattr

static inline int close_range(unsigned first, unsigned last, int flags)
{
    return (int)syscall(__NR_close_range, first, last, flags);
}

static inline void closefrom(int first)
{
    if (close_range((unsigned)first, ~0U, 0) != 0) /* before Linux 5.9 */
        for (int fd = first, end = getdtablesize(); fd < end; fd++)
            close(fd);
}

static inline pid_t _Fork(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L);
}

static inline const char *sigabbrev_np(int number)
{
    extern const char *const sys_sigabbrev[];

    return number > 0 && number <= SIGSYS ? sys_sigabbrev[number] : NULL;
}
