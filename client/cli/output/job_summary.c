#include "client/cli/output/job_summary.h"

#include <string.h>

#define CAUSES_SAID 5
#define UPSTREAM_SAID 20

const char *job_summary_counts(arena_t *arena, const json_t *job)
{
    static const char *const STATES[] = {"succeeded", "failed",  "cancelled",
                                         "skipped",   "running", "waiting"};
    const char *text = "";

    for (size_t i = 0; i < COUNT_OF(STATES); i++) {
        uint64_t count = report_count(json_object_get(job, "tasks"), STATES[i]);

        if (count > 0)
            text = arena_format(arena, "%s%s%" PRIu64 " %s", text, *text ? ", " : "", count,
                                STATES[i]);
    }
    return *text ? text : "no tasks";
}

const char *job_summary_upstream(arena_t *arena, const json_t *job)
{
    static const char *const KINDS[][2] = {{"after", "after"},
                                           {"after_each", "task by task after"},
                                           {"after_end", "after the end of"}};
    const char *text = "";

    for (size_t kind = 0; kind < COUNT_OF(KINDS); kind++) {
        const json_t *ids = json_object_get(job, KINDS[kind][0]);
        size_t count = json_array_size(ids);

        if (count > 0)
            text = arena_format(arena, "%s%s%s job%s", text, *text ? "; " : "", KINDS[kind][1],
                                plural(count));
        for (size_t i = 0; i < MIN(count, UPSTREAM_SAID); i++)
            text = arena_format(arena, "%s%s %lld", text, i ? "," : "",
                                json_integer_value(json_array_get(ids, i)));
        if (count > UPSTREAM_SAID)
            text = arena_format(arena, "%s and %zu more", text, count - UPSTREAM_SAID);
    }
    return text;
}

const char *job_summary_needs(arena_t *arena, const json_t *job)
{
    const json_t *needs = json_object_get(job, "options");
    const char *text = "";

    if (report_count(needs, "cpus") > 1)
        text = arena_format(arena, "cpus=%" PRIu64 " ", report_count(needs, "cpus"));
    if (report_count(needs, "memory"))
        text = arena_format(arena, "%smemory=%s ", text,
                            units_size(report_count(needs, "memory")).text);
    if (report_number(needs, "gpus") > 0)
        text = arena_format(arena, "%sgpus=%s%g ", text,
                            report_flag(needs, "gpu_optional") ? "0-" : "",
                            report_number(needs, "gpus"));
    if (report_count(needs, "gpu_memory"))
        text = arena_format(arena, "%sgpu-memory=%s ", text,
                            units_size(report_count(needs, "gpu_memory")).text);
    text = arena_format(arena, "%s%s", text, report_resources(arena, needs));
    return arena_format(arena, "%.*s", (int)strlen(text) - (*text && text[strlen(text) - 1] == ' '),
                        text);
}

const char *job_summary_command(arena_t *arena, const json_t *job)
{
    const char *command = report_command(arena, json_object_get(job, "command"));

    /* Such a script is a library's way to start its runner, and nothing that the user wrote. */
    if (report_flag(json_object_get(job, "options"), "function") && strchr(command, '\n'))
        return "(functions, in a runner)";
    return command;
}

char *job_summary_untabbed(arena_t *arena, const char *text)
{
    char *copy = arena_string(arena, text);

    for (char *tab = copy; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return copy;
}

const char *job_summary_cause(arena_t *arena, const json_t *cause)
{
    uint64_t count = report_count(cause, "count");
    const char *example = report_text(cause, "example");
    uint64_t task = report_count(cause, "example_task");
    const char *who =
        count > 1
            ? arena_format(arena, "%" PRIu64 " tasks like task %" PRIu64 ", which", count, task)
            : arena_format(arena, "task %" PRIu64, task);

    return arena_format(arena, "%s %s%s%s", who, report_text(cause, "text"), *example ? ": " : "",
                        job_summary_untabbed(arena, example));
}

static void say_causes(arena_t *arena, const json_t *causes)
{
    size_t count = json_array_size(causes);

    for (size_t i = 0; i < MIN(count, CAUSES_SAID); i++)
        console_say("  %s", job_summary_cause(arena, json_array_get(causes, i)));
    if (count > CAUSES_SAID)
        console_say("  and %zu other cause%s", count - CAUSES_SAID, plural(count - CAUSES_SAID));
}

static void say_suspects(const json_t *workers)
{
    for (size_t i = 0; i < MIN(json_array_size(workers), CAUSES_SAID); i++)
        console_say("worker %s may be at fault: %s",
                    report_text(json_array_get(workers, i), "worker"),
                    report_text(json_array_get(workers, i), "why"));
}

static bool lacks_a_file(const json_t *job)
{
    const json_t *cause;
    size_t i;

    json_array_foreach (json_object_get(job, "causes"), i, cause)
        if (strstr(report_text(cause, "example"), "No such file") ||
            strstr(report_text(cause, "example"), "No module named"))
            return true;
    return false;
}

int job_summary_verdict(jm_t *jm, jm_job_t job, const jm_progress_t *progress)
{
    if (progress->state == JM_JOB_FINISHED)
        return JM_OK;
    arena_t arena = {0};
    json_t *report = report_job(jm, job);
    const char *stopped_by = report_text(report, "stopped_by");

    console_say("job %" PRIu64 " %s: %s%s%s", job,
                progress->state == JM_JOB_CANCELLED ? "was cancelled" : "failed",
                job_summary_counts(&arena, report), *stopped_by ? "; " : "", stopped_by);
    say_causes(&arena, json_object_get(report, "causes"));
    if (report_is(report, "mode", "shipped") && lacks_a_file(report))
        console_say("its tasks had only the attached files: --attach PATH sends more");
    if (progress->skipped > 0 && *job_summary_upstream(&arena, report))
        console_say("it comes %s, where not every task succeeded",
                    job_summary_upstream(&arena, report));
    say_suspects(json_object_get(report, "set_aside"));
    if (progress->failed > 0)
        console_say("'jm why %" PRIu64 "' says more, and 'jm retry %" PRIu64
                    "' reruns what did not succeed",
                    job, job);
    json_decref(report);
    arena_clear(&arena);
    return JM_FAILED;
}

static const char *const ADVICE[] = {
    [JM_CRASHED] = "'jm replay' runs a task here, where a debugger or a core file can show more",
    [JM_TIMED_OUT] = "submit it with a longer --timeout, or with less work in a task",
    [JM_OUT_OF_MEMORY] = "ask for more with --memory, or use a larger machine",
    [JM_NOT_STARTED] = "'jm doctor PROGRAM' shows which workers have the program",
    [JM_WORKER_LOST] = "see 'jm workers'; a task that loses each worker may exhaust its memory",
    [JM_EVICTED] = "its worker gave it up; 'jm retry' runs it again",
    [JM_NO_DIRECTORY] = "submit it with --attach or --scratch, or from a folder that workers share",
    [JM_OUTPUT_LIMIT] = "have the task write less, or write to a file",
    [JM_HOST_FAULT] = "'nodestatus -remotehost HOST -infolevel 3' shows the worker's faults",
};

void job_summary_print_advice(const json_t *ending, const char *indent)
{
    for (size_t reason = 0; reason < COUNT_OF(ADVICE); reason++)
        if (ADVICE[reason] && report_is(ending, "reason", jm_reason_name((jm_reason_t)reason)))
            console_print("%sHint: %s", indent, ADVICE[reason]);
}

static void print_lines(const char *heading, const json_t *lines)
{
    const json_t *line;
    size_t i;

    if (json_array_size(lines) > 0)
        printf("\n%s:\n", heading);
    json_array_foreach (lines, i, line)
        console_print("  %s", json_string_value(line));
}

void job_summary_print_troubles(arena_t *arena, const json_t *job, bool with_advice)
{
    const json_t *entry;
    size_t i;

    json_array_foreach (json_object_get(job, "causes"), i, entry) {
        fputs(i == 0 ? "\nFailures:\n" : "", stdout);
        console_print("  %s", job_summary_cause(arena, entry));
        if (with_advice)
            job_summary_print_advice(entry, "    ");
    }
    json_array_foreach (json_object_get(job, "set_aside"), i, entry) {
        fputs(i == 0 ? "\nWorkers set aside for this job:\n" : "", stdout);
        console_print("  %s: %s", report_text(entry, "worker"), report_text(entry, "why"));
    }
    print_lines("Why tasks wait", json_object_get(job, "waits_for"));
}
