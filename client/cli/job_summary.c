#include "client/cli/job_summary.h"

#include <string.h>

#define CAUSES_SAID 5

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

const char *job_summary_cause(arena_t *arena, const json_t *cause)
{
    uint64_t count = report_count(cause, "count");
    const char *example = report_text(cause, "example");
    const char *others = count > 1 ? arena_format(arena, " (and %" PRIu64 " more)", count - 1) : "";

    return arena_format(arena, "task %" PRIu64 "%s %s%s%s", report_count(cause, "example_task"),
                        others, report_text(cause, "text"), *example ? ": " : "", example);
}

static void say_causes(arena_t *arena, const json_t *causes)
{
    size_t count = json_array_size(causes);

    for (size_t i = 0; i < MIN(count, CAUSES_SAID); i++)
        console_say("  %s", job_summary_cause(arena, json_array_get(causes, i)));
    if (count > CAUSES_SAID)
        console_say("  and %zu other cause%s", count - CAUSES_SAID, plural(count - CAUSES_SAID));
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
    if (progress->failed > 0)
        console_say("'jm why %" PRIu64 "' says more, and 'jm retry %" PRIu64
                    "' reruns what did not succeed",
                    job, job);
    json_decref(report);
    arena_clear(&arena);
    return JM_FAILED;
}
