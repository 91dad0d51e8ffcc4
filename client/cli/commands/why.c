/* jm why. */
#include "client/cli/commands.h"
#include "client/cli/output/job_summary.h"
#include "client/cli/output/listing.h"

#include <string.h>

static void explain_skips(arena_t *arena, const json_t *job)
{
    const char *upstream = job_summary_upstream(arena, job);

    if (report_count(json_object_get(job, "tasks"), "skipped") == 0)
        return;
    puts("\nA skipped task waited for one that did not succeed, and 'jm retry' of that one's job "
         "resumes it.");
    if (*upstream)
        console_print("This job comes %s.", upstream);
}

static void explain_job(arena_t *arena, const json_t *job)
{
    uint64_t id = report_count(job, "id");
    const json_t *cause = json_array_get(json_object_get(job, "causes"), 0);
    const char *verb = report_is(job, "state", "cancelled") ? "was "
                       : report_flag(job, "ended")          ? ""
                                                            : "is ";

    console_print("Job %" PRIu64 " %s%s: %s.", id, verb, report_text(job, "state"),
                  job_summary_counts(arena, job));
    if (*report_text(job, "stopped_by"))
        console_print("It was cut short: %s", report_text(job, "stopped_by"));
    if (!json_object_get(job, "command"))
        console_print("Only its owner, %s, and admins can see more.", report_text(job, "user"));
    job_summary_print_troubles(arena, job, true);
    explain_skips(arena, job);
    if (!cause)
        return;
    uint64_t task = report_count(cause, "example_task");
    listing_t pairs = listing_begin_pairs(2);

    puts("\nNext:");
    listing_pair(&pairs, arena_format(arena, "jm why %" PRIu64 " %" PRIu64, id, task),
                 "shows each attempt of that task");
    listing_pair(&pairs, arena_format(arena, "jm replay %" PRIu64 " %" PRIu64, id, task),
                 "runs it here");
    listing_pair(&pairs, arena_format(arena, "jm retry %" PRIu64, id), "reruns what failed");
    listing_end(&pairs);
}

static void explain_attempt(arena_t *arena, const json_t *attempt)
{
    double started = report_number(attempt, "started"), ended = report_number(attempt, "ended");
    const char *worker = report_text(attempt, "worker");

    putchar('\n');
    console_print("Attempt %" PRIu64 "%s%s %s (%s, after %s)", report_count(attempt, "attempt"),
                  *worker ? " on " : "", worker, report_text(attempt, "text"),
                  report_moment(ended).text, report_span(started > 0 ? ended - started : 0).text);
    for (const char *line = job_summary_untabbed(arena, report_text(attempt, "note")); *line;) {
        int length = (int)strcspn(line, "\n");

        console_print("  | %.*s", length, line);
        line += length + (line[length] == '\n');
    }
}

/* A task that was never handed out waits for the same reason as its job. */
static void explain_wait(call_t *call, jm_job_t job, const char *own_reason)
{
    json_t *report = *own_reason ? NULL : report_job(call->jm, job);
    const char *reason =
        json_string_value(json_array_get(json_object_get(report, "waits_for"), 0)) ?: own_reason;

    console_print("is waiting%s%s", *reason ? ": " : ".", reason);
    json_decref(report);
}

static void explain_task(call_t *call, jm_job_t job, const json_t *task)
{
    uint64_t number = report_count(task, "task"), attempts = report_count(task, "attempts");
    const json_t *history = json_object_get(task, "history");
    const char *worker = report_text(task, "worker");

    printf("Task %" PRIu64 " of job %" PRIu64 " ", number, job);
    if (report_is(task, "state", "waiting"))
        explain_wait(call, job, report_text(task, "waits_for"));
    else if (report_is(task, "state", "running"))
        console_print("has been running on %s for %s, in attempt %" PRIu64 ".", worker,
                      report_elapsed(report_number(task, "started"), 0).text, attempts);
    else if (report_is(task, "state", "skipped"))
        console_print("%s.", report_text(task, "text"));
    else if (attempts == 0)
        console_print("was %s before it ran.", report_text(task, "state"));
    else
        console_print("%s%s%s, in attempt %" PRIu64 ".", report_text(task, "text"),
                      *worker ? " on " : "", worker, attempts);
    for (size_t i = 0; i < json_array_size(history); i++)
        explain_attempt(&call->arena, json_array_get(history, i));
    if (report_is(task, "state", "failed")) {
        putchar('\n');
        job_summary_print_advice(task, "");
        console_print("'jm output %" PRIu64 " %" PRIu64 " --stderr' gives all of its stderr, and "
                      "'jm replay %" PRIu64 " %" PRIu64 "' runs it here.",
                      job, number, job, number);
    }
}

static int run_why(call_t *call)
{
    uint32_t task = call_task(call, 1);
    jm_job_t job = call_job(call, 0);
    char *text = NULL;

    must(task ? jm_report_task(call->jm, job, task, &text) : jm_report_job(call->jm, job, &text));
    json_t *report = report_parse(text);

    if (!report_print_if_asked(call, report)) {
        if (task)
            explain_task(call, job, report);
        else
            explain_job(&call->arena, report);
    }
    json_decref(report);
    return JM_OK;
}

const command_t WHY_COMMAND = {
    .name = "why",
    .operands = "JOB [TASK]",
    .summary = "Say why a job or task waits or failed, and what would help",
    .details = "For a task it shows each attempt that did not succeed: its worker, how it ended, "
               "and the end of its stderr.",
    .examples = WORDS("jm why last", "jm why 12 7"),
    .flags = FLAGS(JSON_FLAG),
    .least = 1,
    .most = 2,
    .run = run_why,
};
