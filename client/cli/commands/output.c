/* jm output and jm wait. */
#include "client/cli/command_table.h"
#include "client/cli/output/job_summary.h"
#include "client/cli/output/relay.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/units.h"

#include <string.h>
#include <unistd.h>

static int task_verdict(jm_t *jm, jm_job_t job, uint32_t task)
{
    jm_task_report_t *report;

    must(jm_get_task_report(jm, job, task, &report));

    bool succeeded = report->state == JM_TASK_SUCCEEDED;

    if (!succeeded)
        console_say("task %u of job %" PRIu64 " %s", task, job, report->outcome.text);
    jm_report_free(report);
    return succeeded ? JM_OK : JM_FAILED;
}

/* The number that --attempt gives, or 0. */
static uint32_t attempt_choose(invocation_t *invocation, unsigned *flags)
{
    const char *text = invocation_flag(invocation, "attempt");
    uint64_t number = 0;
    fault_t fault;

    if (!text)
        *flags |= JM_RESUMED;
    else if (strcmp(text, "all") == 0)
        *flags |= JM_EVERY_ATTEMPT;
    else if (strcmp(text, "last") != 0 && !units_parse_count(text, 1, UINT32_MAX, &number, &fault))
        invocation_refuse(invocation, "--attempt takes a number from 1, all or last, not '%s'",
                          text);
    return (uint32_t)number;
}

static void attempt_check(jm_t *jm, jm_job_t job, uint32_t task, uint32_t attempt)
{
    jm_task_report_t *report;

    must(jm_get_task_report(jm, job, task, &report));

    uint32_t attempts = report->attempts;

    jm_report_free(report);
    if (attempt > attempts)
        console_fail(JM_INVALID, "task %u of job %" PRIu64 " has no attempt %u: it has had %u",
                     task, job, attempt, attempts);
}

static jm_output_t *output_open(invocation_t *invocation, jm_job_t job, uint32_t task)
{
    const char *tail = invocation_flag(invocation, "tail");
    unsigned flags = JM_WITH(invocation_flag(invocation, "stderr") ? JM_STDERR : JM_STDOUT) |
                     JM_LIVE | JM_RAN_ONLY |
                     (invocation_flag(invocation, "follow") ? 0 : JM_SNAPSHOT) |
                     (invocation_flag(invocation, "tag") ? JM_INTERLEAVED : 0) |
                     (isatty(STDOUT_FILENO) ? JM_RESTART_AT_ONCE : 0);
    uint32_t attempt = attempt_choose(invocation, &flags);
    jm_output_t *output;
    uint64_t lines = 0;
    fault_t fault;

    if (tail && !units_parse_count(tail, 0, UINT32_MAX, &lines, &fault))
        console_fail(JM_INVALID, "--tail: %s", fault.text);
    if (attempt && task && flags & JM_SNAPSHOT)
        attempt_check(invocation->jm, job, task, attempt);
    must(jm_output_open(invocation->jm, job, task ?: 1, task ?: JM_ALL_TASKS, flags, &output));
    jm_output_only_attempt(output, attempt);
    if (tail)
        must(jm_output_last_lines(output, lines));
    return output;
}

static int run_output(invocation_t *invocation)
{
    uint32_t task = invocation_task(invocation, 1);
    jm_job_t job = invocation_job(invocation, 0);
    bool follows = invocation_flag(invocation, "follow");
    relay_t relay = {output_open(invocation, job, task), .stderr_to_stdout = true,
                     .tagged = invocation_flag(invocation, "tag"),
                     .progress = progress_begin(job, false)};
    relay_end_t end = relay_copy(&relay);
    jm_progress_t now = *jm_output_progress(relay.output);

    jm_output_close(relay.output);
    if (end == RELAY_READ_FAILED)
        must((jm_status_t)relay.error);
    if (end != RELAY_ENDED)
        console_fail(JM_FAILED, "cannot write to standard output: %s", strerror(relay.error));
    if (!follows && !task && now.waiting + now.running > 0)
        console_say("%u of the %u task%s of job %" PRIu64 " may write more: --follow waits for it",
                    now.waiting + now.running, now.total, plural(now.total), job);
    if (!follows)
        return JM_OK;
    if (task)
        return task_verdict(invocation->jm, job, task);
    if (!now.ended)
        must(jm_wait(invocation->jm, job, JM_FOREVER, &now));
    return job_summary_verdict(invocation->jm, job, &now);
}

const command_t OUTPUT_COMMAND = {
    .name = "output",
    .operands = "JOB [TASK]",
    .summary = "Write a job's output, byte for byte, in task order",
    .details = "A task that has ended gives the output of its last attempt or, if the job has "
               "--checkpoint, that of all its attempts in turn. One that still runs "
               "gives what it has written so far. With --follow, the exit status is 1 unless the "
               "job, or that task, succeeds.",
    .examples = WORDS("jm output last > results.txt", "jm output 12 7 --stderr",
                      "jm output sweep --follow --tag --tail 5", "jm output 12 7 --attempt all"),
    .flags = FLAGS(
        {.name = "stderr", .help = "what the tasks wrote to stderr, in place of stdout"},
        {.name = "follow", .help = "go on as it is written, until the job has ended"},
        {.name = "tag",
         .help = "begin each line with its task's number and a tab; with --follow, give all tasks' "
                 "lines as they come"},
        {.name = "tail",
         .value_name = "N",
         .help = "only the last N lines of each task that has begun"},
        {.name = "attempt", .value_name = "N|all|last", .help = "the output of these attempts"}),
    .least = 1,
    .most = 2,
    .run = run_output,
};

static double steady_seconds(void)
{
    return (double)clock_steady() / SECOND;
}

/* False if the deadline came first. */
static bool await_job(jm_t *jm, jm_job_t job, double deadline, bool wants_bar, jm_progress_t *now)
{
    progress_t progress = progress_begin(job, wants_bar);
    double patience = 0;
    jm_status_t status;

    while ((status = jm_wait(jm, job, patience, now)) == JM_TIMEOUT) {
        double left = deadline - steady_seconds();

        if (left <= 0 && strcmp(jm_error_cause(), "no-answer") == 0)
            must(status);
        if (left <= 0)
            return false;
        progress_update(&progress, now);
        patience = MIN(progress_patience(&progress), left);
    }
    console_hide_status();
    must(status);
    return true;
}

static int run_wait(invocation_t *invocation)
{
    double timeout = invocation_duration(invocation, "timeout", (double)DURATION_LIMIT / SECOND);
    double deadline = steady_seconds() + timeout;
    size_t count;
    const jm_job_t *jobs = invocation_jobs(invocation, &count);
    int status = JM_OK;

    for (size_t i = 0; i < count; i++) {
        jm_progress_t now = {0};

        if (!await_job(invocation->jm, jobs[i], deadline, !invocation_flag(invocation, "quiet"),
                       &now))
            console_fail(JM_TIMEOUT,
                         "timed out after %s: job %" PRIu64
                         " is still %s, with %u of %u task%s ended",
                         report_span(timeout).text, jobs[i],
                         now.state == JM_JOB_CANCELLED ? "stopping" : jm_job_state_name(now.state),
                         report_tasks_ended(&now), now.total, plural(now.total));
        status |= job_summary_verdict(invocation->jm, jobs[i], &now);
    }
    return status;
}

const command_t WAIT_COMMAND = {
    .name = "wait",
    .operands = "JOB...",
    .summary = "Wait until jobs have ended",
    .details = "The exit status is 0 if every task succeeded, 1 if not, and 4 if the time ran out. "
               "Ctrl-C ends the wait and leaves the jobs running.",
    .examples = WORDS("jm wait last && jm output last", "jm wait 12 13 --timeout 2h"),
    .flags = FLAGS({.name = "timeout", .value_name = "TIME", .help = "give up after this long"},
                   {.name = "quiet", .help = "show no progress"}),
    .least = 1,
    .most = ANY_NUMBER,
    .run = run_wait,
};
