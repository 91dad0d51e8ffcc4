/* jm run and jm submit. */
#include "client/cli/command_table.h"
#include "client/cli/commands/follow.h"
#include "client/cli/commands/job_input.h"
#include "client/cli/commands/notifier.h"
#include "client/cli/tunnels/live_job.h"
#include "client/lib/jm_tunnel.h"

#include <stdio.h>

/* Gives 0 for a dry run. */
static jm_job_t submit_job(invocation_t *invocation)
{
    jm_command_line_t line = job_input_line(invocation);
    jm_spec_t *spec;

    job_input_must(invocation->command, jm_spec_read(&line, &CONSOLE_HOOKS, &spec));
    if (invocation_flag(invocation, "stdin"))
        jm_spec_live(spec, false);

    jm_t *jm = invocation_connect(invocation, 0);
    jm_outline_t outline = {0};
    jm_job_t job = 0;

    if (invocation_flag(invocation, "dry-run"))
        must(jm_spec_outline(spec, &outline));
    if (outline.dry_run) {
        job_input_show(invocation, spec);
        jm_spec_free(spec);
        return 0;
    }
    console_catch_interrupts();
    jm_status_t status = jm_submit(jm, spec, &job);

    jm_spec_free(spec);
    must(status);
    return job;
}

static int run_submit(invocation_t *invocation)
{
    jm_spec_t *notifier = notifier_read(invocation);
    jm_job_t job = submit_job(invocation);
    jm_progress_t now = {0};

    if (!job) {
        jm_spec_free(notifier);
        return JM_OK;
    }
    if (printf("%" PRIu64 "\n", job) < 0 || fflush(stdout) != 0)
        console_fail(JM_FAILED, "job %" PRIu64 " is submitted, but its id cannot be written: %m",
                     job);
    if (notifier)
        notifier_submit(invocation, notifier, job);
    jm_wait(invocation->jm, job, 0, &now);
    if (*now.warning && now.state != JM_JOB_PENDING)
        console_say("job %" PRIu64 " waits: %s", job, now.warning);
    return JM_OK;
}

static int run_run(invocation_t *invocation)
{
    follow_t follow = {.invocation = invocation};
    jm_job_t job = submit_job(invocation);
    pid_t input =
        job && invocation_flag(invocation, "stdin") ? live_job_start_input(invocation, job) : 0;
    int status = job ? follow_job(&follow, job) : JM_OK;
    jm_command_line_t line = job_input_line(invocation);
    const char *sign = jm_stray_operator(&line);

    if (input)
        live_job_stop_input(input);
    if (follow.now.failed > 0 && sign)
        console_say("no shell saw the '%s': add --shell if the command is a script", sign);
    return status;
}

const command_t RUN_COMMAND = {
    .name = "run",
    .operands = JOB_INPUT_OPERANDS,
    .summary = "Run a job, and write its output in task order",
    .details = JOB_INPUT_DETAILS
    "\nA terminal shows the first unfinished task as it runs. A file or pipe gets each task's last "
    "attempt, once it has ended. Ctrl-C cancels the job; if the terminal is lost, the job goes on.",
    .examples =
        WORDS("jm run -- sha256sum {} ::: data/*.fastq",
              "jm run --dry-run -- convert {1} -resize {2} {1.}-{2}.png ::: *.jpg ::: 64 256",
              "jm run --array 1-1000 --retries 2 -- ./simulate {}",
              "find . -name '*.csv' | jm run --each-line - -- gzip {}",
              "jm run --table samples.csv --shell -- 'align {reads} > {name}.sam'"),
    .flags = FLAGS(JOB_INPUT_FLAGS,
                   {.name = "stdin", .help = "give this standard input to the job's one task"},
                   {.name = "quiet", .help = "show no progress"}),
    .least = 1,
    .most = ANY_NUMBER,
    .makes_job = true,
    .run = run_run,
};

const command_t SUBMIT_COMMAND = {
    .name = "submit",
    .operands = JOB_INPUT_OPERANDS,
    .summary = "Queue a job, and print its id once it is on disk",
    .details = JOB_INPUT_DETAILS,
    .examples = WORDS("jm submit --grid lr=0.1,0.01 --grid seed=1-5 -- ./train {lr} {seed}",
                      "job=$(jm submit --array 1-100 -- ./simulate {}) && jm wait $job",
                      "jm submit --hold --name nightly --timeout 2h -- ./analyse"),
    .flags = FLAGS(JOB_INPUT_FLAGS, {.name = "notify",
                                     .value_name = "SCRIPT",
                                     .help = "when the job ends, in any way, run this as a task; "
                                             "'jm status $JM_ENDED_JOB' there says how"}),
    .least = 1,
    .most = ANY_NUMBER,
    .makes_job = true,
    .run = run_submit,
};
