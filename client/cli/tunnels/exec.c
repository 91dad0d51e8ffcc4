/* jm exec and jm shell. */
#include "client/cli/command_table.h"
#include "client/cli/commands/job_input.h"
#include "client/cli/tunnels/live_job.h"
#include "client/cli/tunnels/terminal.h"

#include <string.h>

/* No login shell, since that would reset the task's PATH. */
static const char *const SHELL[] = {"/bin/sh", "-c",
                                    "command -v bash >/dev/null && exec bash; exec sh", NULL};

static int exec_in_task(call_t *call, const char *const *argv)
{
    uint32_t task = call_task(call, 1);
    jm_tunnel_t tunnel = terminal_tunnel(call_job(call, 0), task, terminal_is_present());
    int exit_status;
    jm_status_t status = jm_exec(call->jm, &tunnel, argv, &exit_status);

    terminal_restore();
    must(status);
    return exit_status;
}

static int run_exec(call_t *call)
{
    VECTOR_PUSH(call->operands, NULL);
    call->operands.count--;
    return exec_in_task(call, (const char *const *)call->operands.at + 2);
}

static int shell_in_new_task(call_t *call)
{
    jm_command_line_t line = job_input_line(call);
    jm_spec_t *spec;

    if (!terminal_is_present())
        call_refuse(call, "a shell in a new task needs a terminal; a script can use 'jm run'");
    line.words = SHELL;
    line.word_count = COUNT_OF(SHELL) - 1;
    job_input_must(call->command, jm_spec_read(&line, &CONSOLE_HOOKS, &spec));
    if (!call_flag(call, "name"))
        must(jm_spec_set(spec, "name", "shell"));
    jm_spec_live(spec, true);

    jm_t *jm = call_connect(call, 0);
    jm_job_t job;

    console_catch_interrupts();

    jm_status_t status = jm_submit(jm, spec, &job);

    jm_spec_free(spec);
    must(status);
    return live_job_attach(call, job, true);
}

static int run_shell(call_t *call)
{
    if (call->operands.count == 0)
        return shell_in_new_task(call);
    if (call->operands.count == 1)
        call_refuse(call, "name a job and one of its tasks, or neither for a new task");
    for (size_t i = 0; i < call->flags.count; i++)
        if (call->flags.at[i].is_job_option)
            call_refuse(call, "--%s is for a new task, and not for one that runs already",
                        call->flags.at[i].flag->name);
    return exec_in_task(call, SHELL);
}

const command_t EXEC_COMMAND = {
    .name = "exec",
    .operands = "JOB TASK -- COMMAND...",
    .summary = "Run a command inside a running task",
    .details = "It has the task's account, folder, variables, GPUs and limits, and ends when the "
               "task does. It reads jm's standard input, and jm exits with its status. It gets a "
               "terminal if jm's input and output are one.",
    .examples = WORDS("jm exec last 1 -- nvidia-smi", "jm exec 12 7 -- tail -f train.log",
                      "jm exec 12 7 -- cat model.pt > model.pt"),
    .least = 3,
    .most = ANY_NUMBER,
    .run = run_exec,
};

const command_t SHELL_COMMAND = {
    .name = "shell",
    .operands = "[JOB TASK]",
    .summary = "Open a shell inside a running task, or in a new one",
    .details = "With a job and a task it is as 'jm exec' with bash. Without, it waits for a slot "
               "with the resources that the options ask for, and the files that you make there "
               "come home when you leave. A worker ends such a shell once it has long been idle.",
    .examples = WORDS("jm shell last 1", "jm shell --gpus 1 --memory 16G --attach ."),
    .most = 2,
    .makes_job = true,
    .run = run_shell,
};
