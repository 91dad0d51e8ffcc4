/* A command beside a running task, and the small process that waits for it. Both are among the
 * task's processes, so they share its limits and end with it. */
#include "common/base/clock.h"
#include "common/base/process_tree.h"
#include "worker/guardian/entry.h"
#include "worker/guardian/sandbox/container.h"
#include "worker/guardian/tunnels/tunnels.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define HANGUP_GRACE_MS 2000

static char **env_with_terminal(arena_t *arena, char **env, const char *terminal)
{
    size_t count = 0;

    while (env[count])
        count++;

    char **made = arena_alloc(arena, (count + 2) * sizeof *made), **next = made;

    for (; *env; env++)
        if (strncmp(*env, "TERM=", strlen("TERM=")) != 0)
            *next++ = *env;
    *next++ = arena_format(arena, "TERM=%s", terminal);
    *next = NULL;
    return made;
}

static _Noreturn void command_exec(guardian_t *guardian, const task_setting_t *task,
                                   tunnel_request_t *request)
{
    const Pb__TunnelOpen *open = request->open;
    arena_t *arena = &request->arena;
    task_launch_t launch = {.argv = arena_alloc(arena, (open->n_argv + 1) * sizeof(char *)),
                            .env = task->launch.env,
                            .process = task->launch.process};

    memcpy(launch.argv, open->argv, open->n_argv * sizeof(char *));
    launch.argv[open->n_argv] = NULL;
    if (*open->terminal)
        launch.env = env_with_terminal(arena, launch.env, open->terminal);
    if (guardian->software.container)
        container_wrap(guardian, arena, task->workspace->path, &launch);
    if (!tunnel_request_adopt(request) ||
        task_enter(guardian, task->workspace, NULL) != STEP_EXEC) {
        dprintf(STDERR_FILENO, "jm: cannot enter the task: %m\n");
        _exit(126);
    }
    task_take_signals();

    int error = task_launch_exec(&launch);

    dprintf(STDERR_FILENO, "jm: cannot run '%s': %s\n", launch.argv[0], strerror(error));
    _exit((int)task_launch_failure_code(error));
}

/* The guardian's own descriptors must end when it does. */
static void descriptors_keep_own(tunnel_request_t *request)
{
    tunnel_request_let_go(request);
    request->frames.fd = dup2(request->frames.fd, STDIN_FILENO);
    request->held_input = dup2(request->held_input, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
}

/* When the client has gone it gets a hangup, as from ssh. Gives a status as from waitpid. */
static int command_await(tunnel_request_t *request, pid_t pid)
{
    struct signalfd_siginfo signal;
    sigset_t child;
    int status = 0;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);

    struct pollfd watched[] = {{signalfd(-1, &child, 0), POLLIN, 0},
                               {request->frames.fd, POLLIN, 0}};

    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (poll(watched, COUNT_OF(watched), watched[1].fd < 0 ? HANGUP_GRACE_MS : -1) == 0)
            process_tree_signal(SIGKILL, NULL, NULL);
        if (watched[0].revents && read(watched[0].fd, &signal, sizeof signal) < 0)
            break;
        if (watched[1].revents && tunnel_request_hear(request) == TUNNEL_IS_ABANDONED) {
            process_tree_signal(SIGHUP, NULL, NULL);
            watched[1].fd = -1;
        }
    }
    return status;
}

void tunnel_command_run(guardian_t *guardian, const task_setting_t *task, tunnel_request_t *request)
{
    pid_t pid = tunnel_request_connect(request, &guardian->job.account, 3) ? fork() : -1;

    if (pid == 0)
        command_exec(guardian, task, request);
    if (pid < 0) {
        tunnel_request_answer(request, EXIT_FAILURE,
                              arena_format(&request->arena, "the worker cannot start it: %m"));
        _exit(EXIT_SUCCESS);
    }
    prctl(PR_SET_NAME, "jm-exec");
    descriptors_keep_own(request);

    int status = command_await(request, pid);

    tunnel_request_answer(
        request, (uint32_t)(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)),
        NULL);
    _exit(EXIT_SUCCESS);
}
