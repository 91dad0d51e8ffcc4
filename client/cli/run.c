/* jm run and jm submit. */
#include "client/cli/commands.h"
#include "client/cli/job_input.h"
#include "client/cli/job_summary.h"
#include "client/cli/notifier.h"
#include "client/cli/relay.h"
#include "client/cli/shell_hint.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CANCEL_PATIENCE 1.0
#define CANCEL_WAIT 30.0

static jm_job_t submit_job(call_t *call)
{
    jm_spec_t *spec = job_input_read(call);
    jm_t *jm = call_connect(call, 0);
    jm_job_t job = 0;

    console_catch_interrupts();
    jm_status_t status = jm_submit(jm, spec, &job);

    jm_spec_free(spec);
    must(status);
    return job;
}

static int run_submit(call_t *call)
{
    jm_spec_t *notifier = notifier_read(call);
    jm_job_t job = submit_job(call);
    jm_progress_t now = {0};

    if (printf("%" PRIu64 "\n", job) < 0 || fflush(stdout) != 0)
        console_fail(JM_FAILED, "job %" PRIu64 " is submitted, but its id cannot be written: %m",
                     job);
    if (notifier)
        notifier_submit(call, notifier, job);
    jm_wait(call->jm, job, 0, &now);
    if (*now.warning && now.state != JM_JOB_PENDING)
        console_say("job %" PRIu64 " waits: %s", job, now.warning);
    return JM_OK;
}

/* Returns once the job's processes are gone, so that what follows finds its files at rest. */
static int cancel_job(jm_t *jm, jm_job_t job, const char *why)
{
    jm_progress_t now = {0};

    console_forget_interrupt();
    if (jm_wait(jm, job, 0, &now) == JM_OK && now.state != JM_JOB_CANCELLED)
        return job_summary_verdict(jm, job, &now);
    if (jm_control(jm, job, JM_CANCEL, NULL) != JM_OK)
        console_fail(JM_REFUSED, "job %" PRIu64 " is not cancelled: %s", job, jm_error());
    if (jm_wait(jm, job, CANCEL_PATIENCE, &now) == JM_TIMEOUT) {
        console_say("waiting for the tasks to stop; Ctrl-C leaves them to it");
        jm_wait(jm, job, CANCEL_WAIT, &now);
    }
    console_say("%s, so job %" PRIu64 " is cancelled with %u of %u task%s done; 'jm retry %" PRIu64
                "' runs the rest",
                why, job, now.succeeded, now.total, plural(now.total), job);
    return JM_FAILED;
}

static int finish_job(call_t *call, jm_job_t job, jm_progress_t now)
{
    const char *sign = shell_hint_operator(call->operands.at, job_input_command_length(call));

    if (!now.ended)
        must(jm_wait(call->jm, job, JM_FOREVER, &now));
    int status = job_summary_verdict(call->jm, job, &now);

    if (now.failed > 0 && sign && !call_flag(call, "shell") && !call_flag(call, "no-shell"))
        console_say("no shell saw the '%s': add --shell if the command is a script", sign);
    /* If this fails, the job is only kept longer. */
    if (now.state != JM_JOB_CANCELLED)
        jm_control(call->jm, job, JM_DELIVERED, NULL);
    return status;
}

static void finish_files(relay_t *relay, jm_job_t job, relay_end_t end)
{
    if (jm_fetcher_finish(relay->fetcher, NULL) != JM_OK && !relay->fetch_error)
        relay->fetch_error = mem_string(jm_error());
    if (relay->fetch_error && end == RELAY_ENDED)
        console_fail(JM_FAILED,
                     "%s. The result files are kept, and 'jm fetch %" PRIu64
                     " --into DIR' gets them",
                     relay->fetch_error, job);
    free(relay->fetch_error);
}

static int run_run(call_t *call)
{
    jm_job_t job = submit_job(call);
    bool is_quiet = call_flag(call, "quiet");
    relay_t relay = {.fetcher = jm_fetcher_new(call->jm, job, "."),
                     .progress = progress_begin(job, !is_quiet),
                     .names_failures = !is_quiet && isatty(STDERR_FILENO)};
    /* A file or pipe gets each task's last attempt alone, so it waits for the task to end. */
    unsigned flags = JM_WITH(JM_STDOUT) | JM_WITH(JM_STDERR) | JM_WITH(JM_FILES) |
                     (isatty(STDOUT_FILENO) ? JM_LIVE : 0);

    signal(SIGPIPE, SIG_IGN);
    must(jm_output_open(call->jm, job, 1, JM_ALL_TASKS, flags, &relay.output));
    relay_end_t end = relay_copy(&relay);
    jm_progress_t now = *jm_output_progress(relay.output);

    jm_output_close(relay.output);
    finish_files(&relay, job, end);
    switch (end) {
    case RELAY_ENDED:
        return finish_job(call, job, now);
    case RELAY_INTERRUPTED:
        if (cancel_job(call->jm, job, "interrupted") == JM_OK)
            console_say("interrupted, but job %" PRIu64 " had finished: 'jm output %" PRIu64
                        "' gives its output",
                        job, job);
        return JM_FAILED;
    case RELAY_PIPE_CLOSED:
        return cancel_job(call->jm, job, "nothing reads the output");
    case RELAY_WRITE_FAILED:
        console_fail(JM_FAILED,
                     "cannot write the output: %s. Job %" PRIu64 " goes on, and "
                     "'jm output %" PRIu64 " --follow' gives all of it",
                     strerror(relay.error), job, job);
    default:
        console_fail((jm_status_t)relay.error, "cannot follow job %" PRIu64 ": %s", job,
                     jm_error());
    }
}

const command_t RUN_COMMAND = {
    .name = "run",
    .operands = JOB_INPUT_OPERANDS,
    .summary = "Run a job, and write its output in task order",
    .details = JOB_INPUT_DETAILS
    "\nA terminal shows the first unfinished task as it runs. A file or pipe gets each task's last "
    "attempt, once it has ended. Ctrl-C cancels the job; if the terminal is lost, the job goes on.",
    .examples = WORDS("jm run -- sha256sum {} ::: data/*.fastq",
                      "jm run --array 1-1000 --retries 2 -- ./simulate {}",
                      "find . -name '*.csv' | jm run --each-line - -- gzip {}",
                      "jm run --table samples.csv --shell -- 'align {reads} > {name}.sam'"),
    .flags = FLAGS(JOB_INPUT_FLAGS, {.name = "quiet", .help = "show no progress"}),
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
