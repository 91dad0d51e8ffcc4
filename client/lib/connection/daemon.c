#include "client/lib/connection/daemon.h"

#include "client/lib/connection/error.h"
#include "client/lib/connection/variables.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_LIMIT ((off_t)MIB)
#define STOP_LIMIT MINUTE

pid_t daemon_pid(const daemon_t *daemon)
{
    char *path = mem_format("%s/lock", daemon->state);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[16] = "";
    pid_t pid = 0;

    free(path);
    if (fd < 0)
        return 0;
    if (flock(fd, LOCK_SH | LOCK_NB) == 0)
        flock(fd, LOCK_UN);
    else if (read(fd, text, sizeof text - 1) <= 0 || (pid = (pid_t)strtol(text, NULL, 10)) <= 0)
        pid = -1;
    close(fd);
    return pid;
}

/* Beside this library, so that a checkout or a virtual environment runs its own daemons. */
static const char *program_find(arena_t *arena, const char *name)
{
    static const char *const places[] = {"../bin", "../sbin", "../../bin", "../../sbin"};
    char library[PATH_MAX];
    Dl_info self;

    if (!dladdr(places, &self) || !realpath(self.dli_fname, library))
        strcpy(library, "/usr/lib/libjm.so");

    const char *folder = dirname(library);

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *path = arena_format(arena, "%s/%s/%s", folder, places[i], name);
        char plain[PATH_MAX];

        if (access(path, X_OK) == 0 && realpath(path, plain))
            return arena_string(arena, plain);
    }
    fault_record(error_fault(), FAULT_MANAGER,
                 "cannot start the personal cluster: there is no %s in %s/../bin", name, folder);
    return NULL;
}

static int log_open(arena_t *arena, const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0 && status.st_size > LOG_LIMIT)
        (void)rename(path, arena_format(arena, "%s.old", path));
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
}

/* The caller may have threads, so only async-signal-safe calls are made here. */
_Noreturn static void child_become(char *const *argv, char *const *env, int log)
{
    static const char failure[] = "the program cannot be executed\n";
    int output = fcntl(log, F_DUPFD, STDERR_FILENO + 1);
    sigset_t none;

    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    close(STDIN_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (open("/dev/null", O_RDONLY) == STDIN_FILENO && chdir("/") == 0)
        execve(argv[0], argv, env);
    _exit(write(STDERR_FILENO, failure, sizeof failure - 1) < 0 ? 127 : 126);
}

/* Through a middle process, so that the daemon is neither the caller's child nor in its session. */
static pid_t spawn_detached(char *const *argv, char *const *env, int log)
{
    pid_t daemon = -1;
    sigset_t all;
    sigset_t before;
    int report[2];

    if (pipe2(report, O_CLOEXEC) != 0)
        return -1;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    pid_t middle = _Fork();

    if (middle == 0) {
        setsid();
        if ((daemon = _Fork()) == 0)
            child_become(argv, env, log);
        _exit(write(report[1], &daemon, sizeof daemon) < 0);
    }
    close(report[1]);
    if (middle > 0 && read(report[0], &daemon, sizeof daemon) != sizeof daemon)
        daemon = -1;
    if (middle > 0)
        waitpid(middle, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(report[0]);
    return daemon;
}

static int process_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static int start_in(arena_t *arena, const daemon_t *daemon, const char *const *arguments)
{
    const char *argv[16] = {program_find(arena, daemon->program), "--state", daemon->state};

    if (!argv[0])
        return -1;
    for (size_t i = 0; arguments[i]; i++)
        argv[3 + i] = arguments[i];

    int log = log_open(arena, daemon->log);
    pid_t pid = log < 0 ? -1 : spawn_detached((char **)argv, variables_for_daemon(arena), log);
    int pidfd = pid < 0 ? -1 : process_open(pid);

    if (pidfd < 0 && errno == ESRCH)
        daemon_explain(daemon);
    else if (pidfd < 0)
        fault_record(error_fault(), FAULT_MANAGER, "cannot start %s with its log in '%s': %m",
                     daemon->program, daemon->log);
    if (log >= 0)
        close(log);
    return pidfd;
}

int daemon_start(const daemon_t *daemon, const char *const *arguments)
{
    arena_t arena = {0};
    int pidfd = start_in(&arena, daemon, arguments);

    arena_clear(&arena);
    return pidfd;
}

bool daemon_gone(int pidfd, int64_t wait)
{
    struct pollfd exited = {.fd = pidfd, .events = POLLIN};

    return poll(&exited, 1, (int)(wait / MILLISECOND)) > 0;
}

bool daemon_explain(const daemon_t *daemon)
{
    char tail[600] = "";
    int fd = open(daemon->log, O_RDONLY | O_CLOEXEC);

    if (fd >= 0) {
        off_t from = lseek(fd, 0, SEEK_END) - (off_t)sizeof tail + 1;
        ssize_t size = pread(fd, tail, sizeof tail - 1, MAX(from, 0));

        tail[MAX(size - 1, 0)] = '\0';
        close(fd);
    }

    const char *line = strrchr(tail, '\n');

    return error_set(FAULT_MANAGER, "the personal cluster's %s did not start: %s (see %s)",
                     daemon->program, line ? line + 1 : tail, daemon->log);
}

bool daemon_stop(const daemon_t *daemon)
{
    pid_t pid = daemon_pid(daemon);
    int pidfd = pid > 0 ? process_open(pid) : -1;
    int64_t deadline = clock_steady() + STOP_LIMIT;

    /* Asked again, since the id means this daemon only while the lock is held. */
    if (pidfd >= 0 && daemon_pid(daemon) == pid) {
        syscall(SYS_pidfd_send_signal, pidfd, SIGTERM, NULL, 0);
        while (!daemon_gone(pidfd, SECOND) && clock_steady() < deadline)
            continue;
    }
    if (pidfd >= 0)
        close(pidfd);
    return daemon_pid(daemon) == 0 ||
           error_set(FAULT_MANAGER, "%s (process %d) does not stop: see %s", daemon->program, pid,
                     daemon->log);
}
