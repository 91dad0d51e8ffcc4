#include "client/cli/output/report.h"

#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

jm_job_report_t *report_get_job(jm_t *jm, jm_job_t job)
{
    jm_job_report_t *report;

    must(jm_get_job_report(jm, job, &report));
    return report;
}

jm_status_t report_try_progress(jm_t *jm, jm_job_t job, jm_progress_t *now)
{
    jm_status_t status = jm_wait(jm, job, 0, now);
    jm_job_report_t *report;

    if (status != JM_TIMEOUT || strcmp(jm_error_cause(), "no-answer") != 0)
        return status == JM_TIMEOUT ? JM_OK : status;

    /* Unlike a look, this waits for the manager. */
    status = jm_get_job_report(jm, job, &report);
    if (status == JM_OK) {
        *now = report->progress;
        jm_report_free(report);
    }
    return status;
}

jm_progress_t report_get_progress(jm_t *jm, jm_job_t job)
{
    jm_progress_t now = {0};

    must(report_try_progress(jm, job, &now));
    return now;
}

jm_cluster_report_t *report_get_cluster(jm_t *jm, bool details)
{
    jm_cluster_report_t *report;

    must(jm_get_cluster_report(jm, details, &report));
    return report;
}

json_t *report_parse(char *text)
{
    json_error_t error;
    json_t *report = json_loads(text, 0, &error);

    free(text);
    if (!report)
        console_fail(JM_FAILED, "libjm gave a report that is not JSON: %s", error.text);
    return report;
}

json_t *report_json(const void *report)
{
    char *text;

    must(jm_report_to_json(report, &text));
    return report_parse(text);
}

json_t *report_worker_json(const jm_worker_t *worker)
{
    char *text;

    must(jm_worker_to_json(worker, &text));
    return report_parse(text);
}

size_t report_each_job(jm_t *jm, unsigned flags, const char *group, job_visitor_t *visit,
                       void *context)
{
    const jm_listed_t *page;
    size_t count, total = 0;
    jm_jobs_t *jobs;

    must(jm_jobs_open(jm, flags, group, &jobs));
    do {
        must(jm_jobs_next(jobs, &page, &count));
        for (size_t i = 0; i < count; i++)
            visit(context, jobs, &page[i]);
        total += count;
    } while (count > 0);
    jm_jobs_close(jobs);
    return total;
}

static void job_print_json(void *context, jm_jobs_t *jobs, const jm_listed_t *job)
{
    const char **before = context;

    fputs(*before, stdout);
    fputs(jm_jobs_json(jobs, job), stdout);
    *before = ",\n";
}

void report_print_jobs(jm_t *jm, unsigned flags, const char *group)
{
    const char *before = "[\n";

    puts(report_each_job(jm, flags, group, job_print_json, (void *)&before) ? "\n]" : "[]");
}

bool report_print_if_asked(const invocation_t *invocation, const json_t *json)
{
    if (!invocation_flag(invocation, "json"))
        return false;
    /* 16 digits hold a time to the microsecond. Some terminals obey controls beyond ASCII. */
    json_dumpf(json, stdout,
               JSON_INDENT(2) | JSON_REAL_PRECISION(16) |
                   (isatty(STDOUT_FILENO) ? JSON_ENSURE_ASCII : 0));
    putchar('\n');
    return true;
}

bool report_print_as_json(const invocation_t *invocation, const void *report)
{
    json_t *json = invocation_flag(invocation, "json") ? report_json(report) : NULL;
    bool is_printed = report_print_if_asked(invocation, json);

    json_decref(json);
    return is_printed;
}

units_text_t report_span(double seconds)
{
    return units_duration((int64_t)MIN(seconds * SECOND, (double)DURATION_LIMIT));
}

units_text_t report_time_left(double seconds)
{
    return seconds > 0 ? report_span(ceil(seconds)) : (units_text_t){""};
}

units_text_t report_elapsed(double from, double until)
{
    if (from == 0)
        return (units_text_t){""};
    return report_span((until > 0 ? until : (double)clock_wall() / SECOND) - from);
}

units_text_t report_moment(double moment)
{
    units_text_t out = {""};
    time_t seconds = (time_t)moment;
    struct tm local;

    if (moment > 0 && localtime_r(&seconds, &local))
        strftime(out.text, sizeof out.text, "%Y-%m-%d %H:%M:%S", &local);
    return out;
}

const char *report_resources(arena_t *arena, jm_resources_t resources)
{
    const char *text = "";

    for (size_t i = 0; i < resources.count; i++)
        text = arena_format(arena, "%s%s%s=%" PRIu64, text, i ? " " : "", resources.at[i].name,
                            resources.at[i].count);
    return text;
}

const char *report_worker_name(arena_t *arena, const jm_worker_t *worker)
{
    return arena_format(arena, "%s%s%s", worker->user, *worker->user ? "/" : "", worker->node.name);
}

bool report_is_same_worker(const jm_worker_t *one, const jm_worker_t *other)
{
    return strcmp(one->node.name, other->node.name) == 0 && strcmp(one->user, other->user) == 0;
}

const char *report_gpus(arena_t *arena, const jm_worker_t *worker)
{
    size_t count = worker->node.gpu_count;

    return count ? arena_format(arena, "%g/%zu", worker->gpus_used, count) : "";
}

const char *report_words(arena_t *arena, jm_texts_t words)
{
    bytes_t line = {0};

    for (size_t i = 0; i < words.count; i++) {
        bytes_append(&line, " ", i > 0);
        bytes_add_text(&line, text_quoted(arena, words.at[i]));
    }
    bytes_append(&line, "", 1);
    const char *text = arena_copy(arena, line.at, line.count);

    free(line.at);
    return text;
}

uint32_t report_tasks_in(const jm_progress_t *job, jm_task_state_t state)
{
    const uint32_t counts[] = {
        [JM_TASK_WAITING] = job->waiting,     [JM_TASK_RUNNING] = job->running,
        [JM_TASK_SUCCEEDED] = job->succeeded, [JM_TASK_FAILED] = job->failed,
        [JM_TASK_CANCELLED] = job->cancelled, [JM_TASK_SKIPPED] = job->skipped,
    };

    return counts[state];
}

uint32_t report_tasks_ended(const jm_progress_t *job)
{
    return job->total - job->waiting - job->running;
}
