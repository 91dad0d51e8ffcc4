#include "client/cli/output/job_summary.h"

#include <string.h>

#define CAUSES_SAID 5
#define UPSTREAM_SAID 20

const char *job_summary_counts(arena_t *arena, const jm_progress_t *job)
{
    static const jm_task_state_t STATES[] = {JM_TASK_SUCCEEDED, JM_TASK_FAILED,  JM_TASK_CANCELLED,
                                             JM_TASK_SKIPPED,   JM_TASK_RUNNING, JM_TASK_WAITING};
    const char *text = "";

    for (size_t i = 0; i < COUNT_OF(STATES); i++) {
        uint32_t count = report_tasks_in(job, STATES[i]);

        if (count > 0)
            text = arena_format(arena, "%s%s%u %s", text, *text ? ", " : "", count,
                                jm_task_state_name(STATES[i]));
        if (STATES[i] == JM_TASK_SUCCEEDED && job->reused)
            text = arena_format(arena, "%s (%u reused)", text, job->reused);
    }
    return *text ? text : "no tasks";
}

static const char *upstream_add(arena_t *arena, const char *text, const char *kind,
                                jm_job_ids_t ids)
{
    if (ids.count > 0)
        text =
            arena_format(arena, "%s%s%s job%s", text, *text ? "; " : "", kind, plural(ids.count));
    for (size_t i = 0; i < MIN(ids.count, UPSTREAM_SAID); i++)
        text = arena_format(arena, "%s%s %" PRIu64, text, i ? "," : "", ids.at[i]);
    if (ids.count > UPSTREAM_SAID)
        text = arena_format(arena, "%s and %zu more", text, ids.count - UPSTREAM_SAID);
    return text;
}

const char *job_summary_upstream(arena_t *arena, const jm_job_report_t *job)
{
    const char *text = upstream_add(arena, "", "after", job->after);

    text = upstream_add(arena, text, "task by task after", job->after_each);
    return upstream_add(arena, text, "after the end of", job->after_end);
}

const char *job_summary_needs(arena_t *arena, const jm_job_report_t *job)
{
    const jm_job_options_t *needs = &job->options;
    const char *text = "";

    if (needs->cpus > 1)
        text = arena_format(arena, "cpus=%u ", needs->cpus);
    if (needs->memory)
        text = arena_format(arena, "%smemory=%s ", text, units_size(needs->memory).text);
    if (needs->gpus > 0)
        text =
            arena_format(arena, "%sgpus=%s%g ", text, needs->gpu_optional ? "0-" : "", needs->gpus);
    if (needs->gpu_memory)
        text = arena_format(arena, "%sgpu-memory=%s ", text, units_size(needs->gpu_memory).text);
    text = arena_format(arena, "%s%s", text, report_resources(arena, needs->resources));
    return arena_format(arena, "%.*s", (int)strlen(text) - (*text && text[strlen(text) - 1] == ' '),
                        text);
}

const char *job_summary_command(arena_t *arena, const jm_job_report_t *job)
{
    const char *command = report_words(arena, job->command);

    /* Such a script is a library's way to start its runner, and nothing that the user wrote. */
    if (job->options.function && strchr(command, '\n'))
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

const char *job_summary_cause(arena_t *arena, const jm_cause_t *cause)
{
    const char *who = cause->count > 1 ? arena_format(arena, "%u tasks like task %u, which",
                                                      cause->count, cause->example_task)
                                       : arena_format(arena, "task %u", cause->example_task);

    return arena_format(arena, "%s %s%s%s", who, cause->text, *cause->example ? ": " : "",
                        job_summary_untabbed(arena, cause->example));
}

static void say_causes(arena_t *arena, const jm_job_report_t *job)
{
    size_t count = job->cause_count;

    for (size_t i = 0; i < MIN(count, CAUSES_SAID); i++)
        console_say("  %s", job_summary_cause(arena, &job->causes[i]));
    if (count > CAUSES_SAID)
        console_say("  and %zu other cause%s", count - CAUSES_SAID, plural(count - CAUSES_SAID));
}

static void say_suspects(const jm_job_report_t *job)
{
    for (size_t i = 0; i < MIN(job->set_aside_count, CAUSES_SAID); i++)
        console_say("worker %s may be at fault: %s", job->set_aside[i].worker,
                    job->set_aside[i].why);
}

static bool lacks_a_file(const jm_job_report_t *job)
{
    for (size_t i = 0; i < job->cause_count; i++)
        if (strstr(job->causes[i].example, "No such file") ||
            strstr(job->causes[i].example, "No module named"))
            return true;
    return false;
}

int job_summary_verdict(jm_t *jm, jm_job_t job, const jm_progress_t *progress)
{
    if (progress->state == JM_JOB_FINISHED) {
        if (progress->cancelled > 0)
            console_say("job %" PRIu64 " finished without its %u cancelled task%s", job,
                        progress->cancelled, plural(progress->cancelled));
        return JM_OK;
    }
    arena_t arena = {0};
    jm_job_report_t *report = report_get_job(jm, job);
    const char *stopped_by = report->stopped_by;

    console_say("job %" PRIu64 " %s: %s%s%s", job,
                progress->state == JM_JOB_CANCELLED ? "was cancelled" : "failed",
                job_summary_counts(&arena, &report->progress), *stopped_by ? "; " : "", stopped_by);
    say_causes(&arena, report);
    if (report->shipped && lacks_a_file(report))
        console_say("its tasks had only the attached files: --attach PATH sends more");
    if (progress->skipped > 0 && *job_summary_upstream(&arena, report))
        console_say("it comes %s, where not every task succeeded",
                    job_summary_upstream(&arena, report));
    say_suspects(report);
    if (progress->failed > 0)
        console_say("'jm why %" PRIu64 "' says more, and 'jm retry %" PRIu64
                    "' reruns what did not succeed",
                    job, job);
    jm_report_free(report);
    arena_clear(&arena);
    return JM_FAILED;
}

static const char *const ADVICE[] = {
    [JM_CRASHED] = "'jm replay' runs a task here, where a debugger or a core file can show more",
    [JM_TIMED_OUT] = "submit it with a longer --timeout, or with less work in a task",
    [JM_OUT_OF_MEMORY] = "ask for more with 'jm retry JOB --memory SIZE', or use a larger machine",
    [JM_NOT_STARTED] = "'jm doctor PROGRAM' shows which workers have the program",
    [JM_WORKER_LOST] = "see 'jm workers'; a task that loses each worker may exhaust its memory",
    [JM_EVICTED] = "its worker gave it up; 'jm retry' runs it again",
    [JM_NO_DIRECTORY] = "submit it with --attach or --scratch, or from a folder that workers share",
    [JM_OUTPUT_LIMIT] = "have the task write less, or write to a file",
    [JM_HOST_FAULT] = "'nodestatus -remotehost HOST -infolevel 3' shows the worker's faults",
};

void job_summary_print_advice(jm_reason_t reason, const char *indent)
{
    if ((size_t)reason < COUNT_OF(ADVICE) && ADVICE[reason])
        console_print("%sHint: %s", indent, ADVICE[reason]);
}

void job_summary_print_troubles(arena_t *arena, const jm_job_report_t *job, bool with_advice)
{
    for (size_t i = 0; i < job->cause_count; i++) {
        fputs(i == 0 ? "\nFailures:\n" : "", stdout);
        console_print("  %s", job_summary_cause(arena, &job->causes[i]));
        if (with_advice)
            job_summary_print_advice(job->causes[i].reason, "    ");
    }
    for (size_t i = 0; i < job->set_aside_count; i++) {
        fputs(i == 0 ? "\nWorkers set aside for this job:\n" : "", stdout);
        console_print("  %s: %s", job->set_aside[i].worker, job->set_aside[i].why);
    }
    for (size_t i = 0; i < job->waits_for.count; i++) {
        fputs(i == 0 ? "\nWhy tasks wait:\n" : "", stdout);
        console_print("  %s", job->waits_for.at[i]);
    }
}
