/* jm jobs, jm status and jm why. */
#include "client/cli/commands.h"
#include "client/cli/job_summary.h"
#include "client/cli/listing.h"

#include <string.h>

static const char *const ADVICE[] = {
    [JM_CRASHED] = "'jm replay' runs a task here, where a debugger or a core file can show more",
    [JM_TIMED_OUT] = "submit it with a longer --timeout, or with less work in a task",
    [JM_OUT_OF_MEMORY] = "run fewer tasks at once with --max-workers, or use a larger machine",
    [JM_NOT_STARTED] = "'jm doctor PROGRAM' shows which workers have the program",
    [JM_WORKER_LOST] = "see 'jm workers'; a task that loses each worker may exhaust its memory",
    [JM_EVICTED] = "its worker gave it up; 'jm retry' runs it again",
    [JM_NO_DIRECTORY] = "submit it with --attach or --scratch, or from a folder that workers share",
    [JM_OUTPUT_LIMIT] = "have the task write less, or write to a file",
    [JM_HOST_FAULT] = "'nodestatus -remotehost HOST -infolevel 3' shows the worker's faults",
};

static void print_advice(const json_t *ending, const char *indent)
{
    for (size_t reason = 0; reason < COUNT_OF(ADVICE); reason++)
        if (ADVICE[reason] && report_is(ending, "reason", jm_reason_name((jm_reason_t)reason)))
            console_print("%s%s", indent, ADVICE[reason]);
}

static void list_job(listing_t *listing, const json_t *job)
{
    const json_t *tasks = json_object_get(job, "tasks");
    double submitted = report_number(job, "submitted_at");

    listing_add(listing, "%" PRIu64, report_count(job, "id"));
    listing_add(listing, "%s", report_text(job, "user"));
    listing_add(listing, "%s", report_text(job, "state"));
    listing_add(listing, "%" PRIu64 "/%" PRIu64, report_count(tasks, "succeeded"),
                report_count(tasks, "total"));
    listing_add(listing, "%" PRIu64, report_count(tasks, "running"));
    listing_add(listing, "%" PRIu64, report_count(tasks, "failed"));
    listing_add(listing, "%.11s",
                submitted > 0 ? report_moment(submitted).text + strlen("YYYY-") : "");
    listing_add(
        listing, "%s",
        report_elapsed(report_number(job, "started_at"), report_number(job, "ended_at")).text);
    listing_add(listing, "%s", report_text(job, "name"));
}

static void list_jobs(const json_t *jobs)
{
    listing_t listing = listing_begin(">ID USER STATE >DONE >RUNNING >FAILED SUBMITTED >TIME NAME");

    for (size_t i = 0; i < json_array_size(jobs); i++)
        list_job(&listing, json_array_get(jobs, i));
    listing_end(&listing);
}

static int run_jobs(call_t *call)
{
    bool active = call_flag(call, "active");
    char *text = NULL;

    must(jm_report_jobs(call_connect(call, 0), active, &text));
    json_t *jobs = report_parse(text);

    if (!report_print_if_asked(call, jobs)) {
        if (json_array_size(jobs) > 0)
            list_jobs(jobs);
        else
            console_say("there are no %sjobs", active ? "active " : "");
    }
    json_decref(jobs);
    return JM_OK;
}

const command_t JOBS_COMMAND = {
    .name = "jobs",
    .summary = "List the jobs, in queue order",
    .examples = WORDS("jm jobs", "jm jobs --active --json"),
    .flags = FLAGS({.name = "active", .help = "leave out the jobs that have ended"}, JSON_FLAG),
    .run = run_jobs,
};

static void print_lines(const char *heading, const json_t *lines)
{
    const json_t *line;
    size_t i;

    if (json_array_size(lines) > 0)
        printf("\n%s:\n", heading);
    json_array_foreach (lines, i, line)
        console_print("  %s", json_string_value(line));
}

static void print_troubles(arena_t *arena, const json_t *job, bool with_advice)
{
    const json_t *entry;
    size_t i;

    json_array_foreach (json_object_get(job, "causes"), i, entry) {
        fputs(i == 0 ? "\nFailures:\n" : "", stdout);
        console_print("  %s", job_summary_cause(arena, entry));
        if (with_advice)
            print_advice(entry, "    ");
    }
    json_array_foreach (json_object_get(job, "set_aside"), i, entry) {
        fputs(i == 0 ? "\nWorkers set aside for this job:\n" : "", stdout);
        console_print("  %s: %s", report_text(entry, "worker"), report_text(entry, "why"));
    }
    print_lines("Why tasks wait", json_object_get(job, "waits_for"));
}

static void print_job(arena_t *arena, const json_t *job)
{
    listing_t pairs = listing_begin_pairs(0);
    double started = report_number(job, "started_at"), ended = report_number(job, "ended_at");
    double task_time = report_number(job, "task_time");

    listing_pair(&pairs, "Job", "%" PRIu64, report_count(job, "id"));
    listing_pair(&pairs, "Name", "%s", report_text(job, "name"));
    listing_pair(&pairs, "User", "%s", report_text(job, "user"));
    listing_pair(&pairs, "State", "%s", report_text(job, "state"));
    listing_pair(&pairs, "Stopped", "%s", report_text(job, "stopped_by"));
    if (json_array_size(json_object_get(job, "waits_for")) == 0)
        listing_pair(&pairs, "Warning", "%s", report_text(job, "warning"));
    listing_pair(&pairs, "Tasks", "%" PRIu64 ": %s",
                 report_count(json_object_get(job, "tasks"), "total"),
                 job_summary_counts(arena, job));
    listing_pair(&pairs, "Command", "%s", report_command(arena, json_object_get(job, "command")));
    if (*report_text(job, "directory"))
        listing_pair(&pairs, "Folder", "%s (%s)", report_text(job, "directory"),
                     report_text(job, "mode"));
    listing_pair(&pairs, "Submitted", "%s", report_moment(report_number(job, "submitted_at")).text);
    listing_pair(&pairs, "Started", "%s", report_moment(started).text);
    listing_pair(&pairs, "Ended", "%s", report_moment(ended).text);
    if (started > 0)
        listing_pair(&pairs, "Time", "%s%s", report_elapsed(started, ended).text,
                     task_time > 0
                         ? arena_format(arena, " (about %s a task)", report_span(task_time).text)
                         : "");
    listing_end(&pairs);
    print_troubles(arena, job, false);
}

static int run_status(call_t *call)
{
    jm_job_t id = call_job(call, 0);
    json_t *job = report_job(call->jm, id);

    if (!report_print_if_asked(call, job))
        print_job(&call->arena, job);
    json_decref(job);
    return JM_OK;
}

const command_t STATUS_COMMAND = {
    .name = "status",
    .operands = "JOB",
    .summary = "Show a job's state, with its failures grouped by cause",
    .examples = WORDS("jm status last", "jm status 12 --json"),
    .flags = FLAGS(JSON_FLAG),
    .least = 1,
    .most = 1,
    .run = run_status,
};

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
    print_troubles(arena, job, true);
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

static void explain_attempt(const json_t *attempt)
{
    double started = report_number(attempt, "started"), ended = report_number(attempt, "ended");
    const char *worker = report_text(attempt, "worker");

    putchar('\n');
    console_print("Attempt %" PRIu64 "%s%s %s (%s, after %s)", report_count(attempt, "attempt"),
                  *worker ? " on " : "", worker, report_text(attempt, "text"),
                  report_moment(ended).text, report_span(started > 0 ? ended - started : 0).text);
    for (const char *line = report_text(attempt, "note"); *line;) {
        int length = (int)strcspn(line, "\n");

        console_print("  | %.*s", length, line);
        line += length + (line[length] == '\n');
    }
}

static void explain_task(jm_job_t job, const json_t *task)
{
    uint64_t number = report_count(task, "task"), attempts = report_count(task, "attempts");
    const json_t *history = json_object_get(task, "history");
    const char *worker = report_text(task, "worker");

    printf("Task %" PRIu64 " of job %" PRIu64 " ", number, job);
    if (report_is(task, "state", "waiting"))
        console_print("is waiting%s%s", *report_text(task, "waits_for") ? ": " : ".",
                      report_text(task, "waits_for"));
    else if (report_is(task, "state", "running"))
        console_print("has been running on %s for %s, in attempt %" PRIu64 ".", worker,
                      report_elapsed(report_number(task, "started"), 0).text, attempts);
    else if (attempts == 0)
        console_print("was %s before it ran.", report_text(task, "state"));
    else
        console_print("%s%s%s, in attempt %" PRIu64 ".", report_text(task, "text"),
                      *worker ? " on " : "", worker, attempts);
    for (size_t i = 0; i < json_array_size(history); i++)
        explain_attempt(json_array_get(history, i));
    if (report_is(task, "state", "failed")) {
        putchar('\n');
        print_advice(task, "");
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
            explain_task(job, report);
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
