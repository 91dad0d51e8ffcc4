/* jm why. */
#include "client/cli/command_table.h"
#include "client/cli/output/job_summary.h"
#include "client/cli/output/listing.h"

#include <string.h>

static void explain_skips(arena_t *arena, const jm_job_report_t *job)
{
    const char *upstream = job_summary_upstream(arena, job);

    if (job->progress.skipped == 0)
        return;
    puts("\nA skipped task waited for one that did not succeed, and 'jm retry' of that one's job "
         "resumes it.");
    if (*upstream)
        console_print("This job comes %s.", upstream);
}

static void explain_job(arena_t *arena, const jm_job_report_t *job)
{
    uint64_t id = job->id;
    const char *verb = job->progress.state == JM_JOB_CANCELLED ? "was "
                       : job->progress.ended                   ? ""
                                                               : "is ";

    console_print("Job %" PRIu64 " %s%s: %s.", id, verb, jm_job_state_name(job->progress.state),
                  job_summary_counts(arena, &job->progress));
    if (*job->stopped_by)
        console_print("It was cut short: %s", job->stopped_by);
    if (!job->has_details)
        console_print("Only its owner, %s, and admins can see more.", job->user);
    job_summary_print_troubles(arena, job, true);
    for (size_t i = 0; i < job->not_reused.count; i++) {
        fputs(i == 0 ? "\nNot reused:\n" : "", stdout);
        console_print("  %s", job->not_reused.at[i]);
    }
    explain_skips(arena, job);
    if (job->cause_count == 0)
        return;
    uint64_t task = job->causes[0].example_task;
    listing_t pairs = listing_begin_pairs(2);

    puts("\nNext:");
    listing_pair(&pairs, arena_format(arena, "jm why %" PRIu64 " %" PRIu64, id, task),
                 "shows each attempt of that task");
    listing_pair(&pairs, arena_format(arena, "jm replay %" PRIu64 " %" PRIu64, id, task),
                 "runs it here");
    listing_pair(&pairs, arena_format(arena, "jm retry %" PRIu64, id), "reruns what failed");
    listing_pair(&pairs, arena_format(arena, "jm retry %" PRIu64 " --refresh", id),
                 "does so with your files and environment as they are now");
    listing_end(&pairs);
}

static void explain_attempt(arena_t *arena, const jm_attempt_t *attempt)
{
    double started = attempt->outcome.started, ended = attempt->outcome.ended;
    const char *worker = attempt->outcome.worker;
    uint64_t raised = attempt->outcome.raised_memory;

    putchar('\n');
    console_print(
        "Attempt %u%s%s%s %s (%s, after %s)", attempt->number, *worker ? " on " : "", worker,
        raised ? arena_format(arena, ", with its memory raised to %s,", units_size(raised).text)
               : "",
        attempt->outcome.text, report_moment(ended).text,
        report_span(started > 0 ? ended - started : 0).text);
    for (const char *line = job_summary_untabbed(arena, attempt->note); *line;) {
        int length = (int)strcspn(line, "\n");

        console_print("  | %.*s", length, line);
        line += length + (line[length] == '\n');
    }
}

/* A task that was never handed out waits for the same reason as its job. */
static void explain_wait(invocation_t *invocation, jm_job_t job, const char *own_reason)
{
    jm_job_report_t *report = *own_reason ? NULL : report_get_job(invocation->jm, job);
    const char *reason = report && report->waits_for.count ? report->waits_for.at[0] : own_reason;

    console_print("is waiting%s%s", *reason ? ": " : ".", reason);
    jm_report_free(report);
}

static void explain_task(invocation_t *invocation, jm_job_t job, const jm_task_report_t *task)
{
    uint64_t number = task->task, attempts = task->attempts;
    const char *worker = task->outcome.worker;

    printf("Task %" PRIu64 " of job %" PRIu64 " ", number, job);
    if (task->state == JM_TASK_WAITING)
        explain_wait(invocation, job, task->waits_for);
    else if (task->state == JM_TASK_RUNNING)
        console_print("has been running on %s for %s, in attempt %" PRIu64 ".", worker,
                      report_elapsed(task->outcome.started, 0).text, attempts);
    else if (task->state == JM_TASK_SKIPPED)
        console_print("%s.", task->outcome.text);
    else if (task->state == JM_TASK_SUCCEEDED && task->reused_job)
        console_print("did not run: it took the result of task %u of job %" PRIu64 ".",
                      task->reused_task, task->reused_job);
    else if (attempts == 0)
        console_print("was %s before it ran.", jm_task_state_name(task->state));
    else
        console_print("%s%s%s, in attempt %" PRIu64 ".", task->outcome.text, *worker ? " on " : "",
                      worker, attempts);
    if (task->outcome.raised_memory)
        console_print("Its memory was raised to %s, since it had run out.",
                      units_size(task->outcome.raised_memory).text);
    if (*task->not_reused)
        console_print("Not reused: %s.", task->not_reused);
    for (size_t i = 0; i < task->history_count; i++)
        explain_attempt(&invocation->arena, &task->history[i]);
    if (task->attempts > 1)
        printf("\n'jm output %" PRIu64 " %" PRIu64
               " --attempt all' gives what each attempt wrote.\n",
               job, number);
    if (task->state == JM_TASK_FAILED) {
        putchar('\n');
        job_summary_print_advice(task->outcome.reason, "");
        console_print("'jm output %" PRIu64 " %" PRIu64 " --stderr' gives all of its stderr, and "
                      "'jm replay %" PRIu64 " %" PRIu64 "' runs it here.",
                      job, number, job, number);
    }
}

static void why_job(invocation_t *invocation, jm_job_t job)
{
    jm_job_report_t *report = report_get_job(invocation->jm, job);

    if (!report_print_as_json(invocation, report))
        explain_job(&invocation->arena, report);
    jm_report_free(report);
}

static void why_task(invocation_t *invocation, jm_job_t job, uint32_t task)
{
    jm_task_report_t *report;

    must(jm_get_task_report(invocation->jm, job, task, &report));
    if (!report_print_as_json(invocation, report))
        explain_task(invocation, job, report);
    jm_report_free(report);
}

static int run_why(invocation_t *invocation)
{
    uint32_t task = invocation_task(invocation, 1);
    jm_job_t job = invocation_job(invocation, 0);

    if (task)
        why_task(invocation, job, task);
    else
        why_job(invocation, job);
    return JM_OK;
}

const command_t WHY_COMMAND = {
    .name = "why",
    .operands = "JOB [TASK]",
    .summary = "Say why a job or task waits or failed, and what would help",
    .details = "For a task it shows each attempt that did not succeed: its worker, how it ended, "
               "and the end of its stderr. With --reuse it says which input of a task changed.",
    .examples = WORDS("jm why last", "jm why 12 7"),
    .flags = FLAGS(JSON_FLAG),
    .least = 1,
    .most = 2,
    .run = run_why,
};
