/* jm replay. */
#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "common/task_launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_words(arena_t *arena, char *const *words, const char *between)
{
    for (; *words; words++)
        printf("%s%s", report_quoted(arena, *words), words[1] ? between : "");
}

static void print_launch(arena_t *arena, const jm_launch_t *launch)
{
    printf("cd %s && env -i \\\n  ", report_quoted(arena, launch->directory));
    print_words(arena, launch->env, " \\\n  ");
    fputs(" \\\n  ", stdout);
    print_words(arena, launch->argv, " ");
    putchar('\n');
}

static _Noreturn void become_task(arena_t *arena, const jm_launch_t *launch)
{
    task_launch_t task = {.argv = launch->argv, .env = launch->env};

    /* A task reads nothing, but a debugger that it starts needs the terminal. */
    if (!isatty(STDIN_FILENO))
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    int error = task_launch_exec(&task);

    console_say("%s", task_launch_failure_text(arena, &task, error));
    _exit((int)task_launch_failure_code(error));
}

/* Gives a status as from waitpid. */
static int run_launch(arena_t *arena, const jm_launch_t *launch)
{
    int status = 0;

    if (chdir(launch->directory) != 0)
        console_fail(JM_FAILED, "cannot enter '%s', where the job was submitted: %m",
                     launch->directory);
    pid_t child = fork();

    if (child < 0)
        console_fail(JM_FAILED, "cannot start a process: %m");
    if (child == 0)
        become_task(arena, launch);
    signal(SIGINT, SIG_IGN); /* Ctrl-C is the task's to act on */
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            console_fail(JM_FAILED, "cannot wait for the task: %m");
    return status;
}

static int run_replay(call_t *call)
{
    uint32_t task = call_task(call, 1);
    jm_job_t job = call_job(call, 0);
    jm_launch_t *launch;
    int status = 0;

    must(jm_launch_get(call->jm, job, task, &launch));
    if (call_flag(call, "print"))
        print_launch(&call->arena, launch);
    else
        status = run_launch(&call->arena, launch);
    jm_launch_free(launch);
    if (status == 0)
        return JM_OK;
    console_say("task %u %s", task,
                WIFSIGNALED(status) ? jm_reason_text(JM_CRASHED, WTERMSIG(status))
                                    : jm_reason_text(JM_EXITED, WEXITSTATUS(status)));
    return JM_FAILED;
}

const command_t REPLAY_COMMAND = {
    .name = "replay",
    .operands = "JOB TASK",
    .summary = "Run one task again here, with the same arguments and seed",
    .details = "The task gets the environment that it had on its worker. The job and its results "
               "stay as they are.",
    .examples = WORDS("jm replay last 7", "jm replay 12 7 --print > task.sh"),
    .flags = FLAGS({.name = "print", .help = "print it as a shell command, and run nothing"}),
    .least = 2,
    .most = 2,
    .run = run_replay,
};
