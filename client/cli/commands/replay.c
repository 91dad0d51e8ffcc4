/* jm replay. */
#include "client/cli/command_table.h"
#include "client/cli/output/report.h"
#include "client/cli/tunnels/live_job.h"
#include "client/lib/jm_tunnel.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/task/task_launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *settings_text(arena_t *arena, const jm_launch_t *launch)
{
    if (!launch->has_settings)
        return "";
    return arena_format(arena, "umask %03o && ulimit -S -s %s && ", launch->umask,
                        launch->stack_limit == UINT64_MAX
                            ? "unlimited"
                            : arena_format(arena, "%" PRIu64, launch->stack_limit / KIB));
}

static void print_launch(arena_t *arena, const jm_launch_t *launch)
{
    jm_texts_t command = {(const char *const *)launch->argv, 0};

    while (launch->argv[command.count])
        command.count++;
    console_print_command(arena_format(arena, "cd %s && %senv -i \\",
                                       text_quoted(arena, launch->directory),
                                       settings_text(arena, launch)));
    for (char *const *entry = launch->env; *entry; entry++)
        console_print_command(arena_format(arena, "  %s \\", text_quoted(arena, *entry)));
    console_print_command(arena_format(arena, "  %s", report_words(arena, command)));
}

static _Noreturn void become_task(arena_t *arena, const jm_launch_t *launch)
{
    Pb__ProcessSettings settings = {.umask = launch->umask, .stack_limit = launch->stack_limit};
    task_launch_t task = {.argv = launch->argv,
                          .env = launch->env,
                          .process = launch->has_settings ? &settings : NULL};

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

/* Either may be NULL. */
static void folders_remove(const char *one, const char *other)
{
    if (one)
        fs_remove_tree(one);
    if (other)
        fs_remove_tree(other);
}

/* Gives the folder to remove afterwards, if any. */
static char *unpack_files(invocation_t *invocation, jm_launch_t *launch)
{
    const char *into = invocation_flag(invocation, "into");
    char *folder = into ? arena_string(&invocation->arena, into)
                        : arena_format(&invocation->arena, "%s/jm-replay-XXXXXX",
                                       getenv("TMPDIR") ?: P_tmpdir);

    if (into ? mkdir(folder, ACCESSPERMS) != 0 : !mkdtemp(folder))
        console_fail(JM_INVALID, "cannot make a new folder '%s' for the task's files: %m", folder);

    jm_status_t status = jm_launch_unpack(launch, folder);

    if (status != JM_OK)
        fs_remove_tree(folder);
    must(status);
    if (into)
        console_say("the task's files are in '%s'", launch->directory);
    return into || invocation_flag(invocation, "print") ? NULL : folder;
}

/* The same for its image. `other` is the folder of its files, to remove after an error. */
static char *unpack_image(invocation_t *invocation, jm_launch_t *launch, const char *other)
{
    char *folder =
        arena_format(&invocation->arena, "%s/jm-image-XXXXXX", getenv("TMPDIR") ?: "/var/tmp");

    if (!mkdtemp(folder))
        console_fail(JM_INVALID, "cannot make a new folder '%s' for the task's image: %m", folder);

    jm_status_t status = jm_launch_unpack_image(launch, folder);

    if (status != JM_OK)
        folders_remove(folder, other);
    must(status);
    if (!invocation_flag(invocation, "print"))
        return folder;
    console_say("the task's image is in '%s'", folder);
    return NULL;
}

static int replay_on_worker(invocation_t *invocation, jm_job_t job, uint32_t task)
{
    jm_job_t replay;

    if (invocation_flag(invocation, "print") || invocation_flag(invocation, "into"))
        invocation_refuse(invocation,
                          "--print and --into are for this machine, and do not go with --on");
    console_catch_interrupts();
    must(jm_replay(invocation->jm, job, task, invocation_flag(invocation, "on"), &replay));
    return live_job_attach(invocation, replay, false) == 0 ? JM_OK : JM_FAILED;
}

static int run_replay(invocation_t *invocation)
{
    uint32_t task = invocation_task(invocation, 1);
    jm_job_t job = invocation_job(invocation, 0);
    jm_launch_t *launch;
    int status = 0;

    if (invocation_flag(invocation, "on"))
        return replay_on_worker(invocation, job, task);
    must(jm_launch_get(invocation->jm, job, task, &launch));
    char *temporary = launch->shipped || invocation_flag(invocation, "into")
                          ? unpack_files(invocation, launch)
                          : NULL;
    char *image = launch->has_image ? unpack_image(invocation, launch, temporary) : NULL;

    if (invocation_flag(invocation, "print"))
        print_launch(&invocation->arena, launch);
    else
        status = run_launch(&invocation->arena, launch);
    folders_remove(temporary, image);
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
    .summary = "Run one task again, here or on a worker, with the same files and seed",
    .details = "The task gets the environment that it had on its worker. The job and its results "
               "stay as they are.\nA shipped task runs among its files as they were at submit, "
               "in a temporary folder that goes afterwards.\nA job's image is fetched too, and the "
               "task runs in it.",
    .examples =
        WORDS("jm replay last 7", "jm replay --on pc07 last 7", "jm replay 12 7 --print > task.sh"),
    .flags = FLAGS({.name = "print", .help = "print it as a shell command, and run nothing"},
                   {.name = "on",
                    .value_name = "WORKER",
                    .help = "run it there, as a job of its own with this terminal"},
                   {.name = "into",
                    .value_name = "DIR",
                    .help = "run a shipped task in this new folder, and keep it"}),
    .least = 2,
    .most = 2,
    .run = run_replay,
};
