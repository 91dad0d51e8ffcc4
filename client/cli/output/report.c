#include "client/cli/output/report.h"
#include "common/base/text.h"

#include "common/base/clock.h"
#include "common/base/limits.h"

#include <ctype.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

json_t *report_parse(char *text)
{
    json_error_t error;
    json_t *report = json_loads(text, 0, &error);

    free(text);
    if (!report)
        console_fail(JM_FAILED, "libjm gave a report that is not JSON: %s", error.text);
    return report;
}

json_t *report_job(jm_t *jm, jm_job_t job)
{
    char *text = NULL;

    must(jm_report_job(jm, job, &text));
    return report_parse(text);
}

json_t *report_cluster(jm_t *jm, bool details)
{
    char *text = NULL;

    must(jm_report_cluster(jm, details, &text));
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

bool report_print_if_asked(const call_t *call, const json_t *report)
{
    if (!call_flag(call, "json"))
        return false;
    /* 16 digits hold a time to the microsecond. Some terminals obey controls beyond ASCII. */
    json_dumpf(report, stdout,
               JSON_INDENT(2) | JSON_REAL_PRECISION(16) |
                   (isatty(STDOUT_FILENO) ? JSON_ENSURE_ASCII : 0));
    putchar('\n');
    return true;
}

const char *report_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

uint64_t report_count(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

double report_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool report_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool report_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(report_text(object, key), text) == 0;
}

units_text_t report_span(double seconds)
{
    return units_duration((int64_t)MIN(seconds * SECOND, (double)DURATION_LIMIT));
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

const char *report_resources(arena_t *arena, const json_t *object)
{
    json_t *resources = json_object_get(object, "resources"), *count;
    const char *text = "", *name;

    json_object_foreach (resources, name, count) {
        text = arena_format(arena, "%s%s%s=%lld", text, *text ? " " : "", name,
                            json_integer_value(count));
    }
    return text;
}

bool report_worker_is_present(const json_t *worker)
{
    return !report_is(worker, "state", "lost") && !report_is(worker, "state", "stopped") &&
           !report_is(worker, "state", "unreachable");
}

bool report_worker_serves(const json_t *worker, const json_t *cluster)
{
    return report_is(worker, "user", "") || report_is(worker, "user", report_text(cluster, "user"));
}

uint64_t report_tasks_ended(const json_t *job)
{
    const json_t *tasks = json_object_get(job, "tasks");

    return report_count(tasks, "total") - report_count(tasks, "waiting") -
           report_count(tasks, "running");
}

double report_gpus_used(const json_t *gpus)
{
    const json_t *gpu;
    double used = 0;
    size_t i;

    json_array_foreach (gpus, i, gpu)
        used += report_flag(gpu, "taken_outside") ? 1 : report_number(gpu, "used");
    return used;
}

const char *report_command(arena_t *arena, const json_t *words)
{
    bytes_t line = {0};
    const json_t *word;
    size_t i;

    json_array_foreach (words, i, word) {
        const char *quoted = text_quoted(arena, json_string_value(word) ?: "");

        bytes_append(&line, " ", i > 0);
        bytes_append(&line, quoted, strlen(quoted));
    }
    bytes_append(&line, "", 1);
    const char *text = arena_copy(arena, line.at, line.count);

    free(line.at);
    return text;
}
