#include "common/base/tool.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/limits.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAIT_PAUSE (20 * MILLISECOND)

static int memory_file(const char *text, fault_t *fault)
{
    int fd = memfd_create("tool", MFD_CLOEXEC);

    if (fd >= 0 && pwrite(fd, text, strlen(text), 0) >= 0)
        return fd;
    fault_record(fault, FAULT_FAILED, "cannot make a file in memory: %m");
    fs_close_quietly(fd);
    return -1;
}

/* Gives 0 if it cannot. */
static pid_t tool_start(const tool_t *tool, int input, int output, int errors, fault_t *fault)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t blocked, restored;
    pid_t pid;

    sigemptyset(&blocked);
    if (tool->is_told_to_stop)
        sigaddset(&blocked, SIGTERM);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE); /* our programs ignore it, and a pipeline needs it */
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (tool->keeps_errors)
        posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);

    int error =
        posix_spawnp(&pid, tool->argv[0], &files, &attributes, (char **)tool->argv, environ);

    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (error) {
        fault_record(fault, FAULT_FAILED, "cannot run '%s': %s", tool->argv[0], strerror(error));
        return 0;
    }
    if (tool->is_told_to_stop)
        kill(pid, SIGTERM);
    return pid;
}

/* False if the status is lost, which a library cannot prevent. */
static bool tool_await(tool_t *tool, pid_t pid)
{
    int64_t deadline = clock_steady() + tool->time_limit;
    int status = 0;
    pid_t ended;

    while (!(ended = TEMP_FAILURE_RETRY(waitpid(pid, &status, tool->time_limit ? WNOHANG : 0)))) {
        if (clock_steady() > deadline)
            kill(pid, SIGKILL);
        usleep(WAIT_PAUSE);
    }
    tool->status = ended > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    return ended > 0;
}

static char *memory_file_read(arena_t *arena, int fd)
{
    off_t end = lseek(fd, 0, SEEK_END);
    char *text = arena_alloc(arena, (size_t)end + 1);
    ssize_t size = pread(fd, text, (size_t)end, 0);

    text[MAX(size, 0)] = '\0';
    return text;
}

bool tool_try(arena_t *arena, tool_t *tool, fault_t *fault)
{
    int input = memory_file(tool->input ?: "", fault);
    int output = memory_file("", fault), errors = memory_file("", fault);
    pid_t pid =
        input < 0 || output < 0 || errors < 0 ? 0 : tool_start(tool, input, output, errors, fault);

    if (pid) {
        bool has_status = tool_await(tool, pid);

        tool->output = memory_file_read(arena, output);
        tool->errors = has_status ? memory_file_read(arena, errors)
                                  : arena_format(arena,
                                                 "cannot tell whether '%s' succeeded, since this "
                                                 "program ignores SIGCHLD or reaps all children\n",
                                                 tool->argv[0]);
    }
    fs_close_quietly(input);
    fs_close_quietly(output);
    fs_close_quietly(errors);
    return pid;
}
