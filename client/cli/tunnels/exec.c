/* jm exec and jm shell. */
#include "client/cli/command_table.h"
#include "client/cli/commands/job_input.h"
#include "client/cli/tunnels/live_job.h"
#include "client/cli/tunnels/terminal.h"

#include <string.h>

/* No login shell, since that would reset the task's PATH. */
static const char *const SHELL[] = {"/bin/sh", "-c",
                                    "command -v bash >/dev/null && exec bash; exec sh", NULL};

static int exec_in_task(invocation_t *invocation, const char *const *argv)
{
    uint32_t task = invocation_task(invocation, 1);
    jm_tunnel_t tunnel =
        terminal_tunnel(invocation_job(invocation, 0), task, terminal_is_present());
    int exit_status;
    jm_status_t status = jm_exec(invocation->jm, &tunnel, argv, &exit_status);

    terminal_restore();
    must(status);
    return exit_status;
}

static int run_exec(invocation_t *invocation)
{
    VECTOR_PUSH(invocation->operands, NULL);
    invocation->operands.count--;
    return exec_in_task(invocation, (const char *const *)invocation->operands.at + 2);
}

static int shell_in_new_task(invocation_t *invocation)
{
    jm_command_line_t line = job_input_line(invocation);
    jm_spec_t *spec;

    if (!terminal_is_present())
        invocation_refuse(invocation,
                          "a shell in a new task needs a terminal; a script can use 'jm run'");
    line.words = SHELL;
    line.word_count = COUNT_OF(SHELL) - 1;
    job_input_must(invocation->command, jm_spec_read(&line, &CONSOLE_HOOKS, &spec));
    if (!invocation_flag(invocation, "name"))
        must(jm_spec_set(spec, "name", "shell"));
    jm_spec_live(spec, true);

    jm_t *jm = invocation_connect(invocation, 0);
    jm_job_t job;

    console_catch_interrupts();

    jm_status_t status = jm_submit(jm, spec, &job);

    jm_spec_free(spec);
    must(status);
    return live_job_attach(invocation, job, true);
}

static int run_shell(invocation_t *invocation)
{
    if (invocation->operands.count == 0)
        return shell_in_new_task(invocation);
    if (invocation->operands.count == 1)
        invocation_refuse(invocation, "name a job and one of its tasks, or neither for a new task");
    for (size_t i = 0; i < invocation->flags.count; i++)
        if (invocation->flags.at[i].is_job_option)
            invocation_refuse(invocation,
                              "--%s is for a new task, and not for one that runs already",
                              invocation->flags.at[i].flag->name);
    return exec_in_task(invocation, SHELL);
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
