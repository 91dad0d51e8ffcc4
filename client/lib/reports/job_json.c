#include "client/lib/reports/job_json.h"

#include "common/base/limits.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static void ids_write(bytes_t *to, const char *key, jm_job_ids_t ids)
{
    bytes_add_text(to, key);
    for (size_t i = 0; i < ids.count; i++)
        bytes_format(to, "%s%" PRIu64, i ? ", " : "", ids.at[i]);
    bytes_add_text(to, "]");
}

/* Not with %f, whose decimal point is the locale's. */
static void seconds_write(bytes_t *to, const char *key, double seconds)
{
    double whole = floor(seconds);

    bytes_add_text(to, key);
    if (seconds > 0)
        bytes_format(to, "%" PRIu64 ".%06ld", (uint64_t)whole, lround((seconds - whole) * SECOND));
    else
        bytes_add_text(to, "null");
}

static void text_write(bytes_t *to, const char *key, const char *text)
{
    bytes_add_text(to, key);
    json_write_text(to, text);
}

/* Not a tree for jansson to dump, which takes several times as long. */
void job_json_write(bytes_t *to, const jm_job_report_t *job)
{
    const jm_progress_t *now = &job->progress;

    bytes_format(to, "{\"id\": %" PRIu64, job->id);
    text_write(to, ", \"name\": ", job->name);
    text_write(to, ", \"user\": ", job->user);
    bytes_format(to,
                 ", \"state\": \"%s\", \"ended\": %s, \"open\": %s, \"tasks\": {\"total\": %u, "
                 "\"waiting\": %u, \"running\": %u, \"succeeded\": %u, \"failed\": %u, "
                 "\"cancelled\": %u, \"skipped\": %u}",
                 jm_job_state_name(now->state), now->ended ? "true" : "false",
                 job->open ? "true" : "false", now->total, now->waiting, now->running,
                 now->succeeded, now->failed, now->cancelled, now->skipped);
    bytes_format(to, ", \"reused\": %u, \"disk\": %" PRIu64, now->reused, job->disk);
    seconds_write(to, ", \"submitted_at\": ", job->submitted_at);
    seconds_write(to, ", \"started_at\": ", job->started_at);
    seconds_write(to, ", \"ended_at\": ", job->ended_at);
    seconds_write(to, ", \"task_time\": ", now->task_time);
    seconds_write(to, ", \"time_left\": ", now->time_left);
    text_write(to, ", \"stopped_by\": ", job->stopped_by);
    text_write(to, ", \"warning\": ", job->warning);
    bytes_format(to, ", \"messages\": %u, \"priority\": %d", job->messages, job->priority);
    text_write(to, ", \"group\": ", *job->group ? job->group : NULL);
    ids_write(to, ", \"after\": [", job->after);
    ids_write(to, ", \"after_each\": [", job->after_each);
    ids_write(to, ", \"after_end\": [", job->after_end);
    if (job->feeds)
        bytes_format(to, ", \"feeds\": %" PRIu64 "}", job->feeds);
    else
        bytes_format(to, ", \"feeds\": null}");
}

static json_t *options_json(const jm_job_options_t *options)
{
    json_t *json = json_object();

    json_put(json, "retries", json_integer(options->retries));
    json_put(json, "at_most_once", json_boolean(options->at_most_once));
    json_put(json, "max_fails", json_count_or_null(options->max_fails));
    json_put(json, "max_workers", json_count_or_null(options->max_workers));
    json_put(json, "timeout", json_seconds(options->timeout));
    json_put(json, "job_timeout", json_seconds(options->job_timeout));
    json_put(json, "on", json_text_or_null(options->on));
    json_put(json, "prefer", json_text_or_null(options->prefer));
    json_put(json, "expect", json_seconds(options->expect));
    json_put(json, "speculate", json_boolean(options->speculate));
    json_put(json, "together_min", json_count_or_null(options->together_min));
    json_put(json, "together_max", json_count_or_null(options->together_max));
    json_put(json, "per_machine", json_count_or_null(options->per_machine));
    json_put(json, "mpi", json_boolean(options->mpi));
    json_put(json, "weight", json_integer(options->weight));
    json_put(json, "group_slots", json_count_or_null(options->group_slots));
    json_put(json, "cpus", json_integer(options->cpus));
    json_put(json, "memory", json_count_or_null(options->memory));
    json_put(json, "gpus", json_real(options->gpus));
    json_put(json, "gpu_optional", json_boolean(options->gpu_optional));
    json_put(json, "gpu_memory", json_count_or_null(options->gpu_memory));
    json_put(json, "resources", json_resources(options->resources));
    json_put(json, "architecture", json_text_or_null(options->architecture));
    json_put(json, "slotless", json_boolean(options->slotless));
    json_put(json, "shell", json_boolean(options->shell));
    json_put(json, "function", json_boolean(options->function));
    json_put(json, "restart_worker", json_boolean(options->restart_worker));
    json_put(json, "path", json_texts(options->path));
    json_put(json, "results", json_texts(options->results));
    json_put(json, "checkpoint", json_texts(options->checkpoint));
    json_put(json, "checkpoint_every", json_seconds(options->checkpoint_every));
    json_put(json, "reuse", json_boolean(options->reuse));
    json_put(json, "mail", json_boolean(options->mail));
    json_put(json, "temporary", json_boolean(options->temporary));
    return json;
}

static json_t *cause_json(const jm_cause_t *cause)
{
    return json_pack("{ss si ss sI sI ss}", "reason", jm_reason_name(cause->reason), "code",
                     cause->code, "text", cause->text, "count", (json_int_t)cause->count,
                     "example_task", (json_int_t)cause->example_task, "example", cause->example);
}

static void details_add(json_t *json, const jm_job_report_t *job)
{
    json_t *causes = json_array();
    json_t *set_aside = json_array();

    for (size_t i = 0; i < job->cause_count; i++)
        json_array_append_new(causes, cause_json(&job->causes[i]));
    for (size_t i = 0; i < job->set_aside_count; i++)
        json_array_append_new(set_aside, json_pack("{ss ss}", "worker", job->set_aside[i].worker,
                                                   "why", job->set_aside[i].why));
    json_put(json, "causes", causes);
    json_put(json, "set_aside", set_aside);
    json_put(json, "waits_for", json_texts(job->waits_for));
    json_put(json, "not_reused", json_texts(job->not_reused));
    json_put(json, "command", json_texts(job->command));
    json_put(json, "directory", json_string(job->directory));
    json_put(json, "mode", json_string(job->shipped ? "shipped" : "in-place"));
    json_put(json, "options", options_json(&job->options));
}

json_t *job_json(const void *report)
{
    const jm_job_report_t *job = report;
    bytes_t text = {0};

    job_json_write(&text, job);

    json_t *json = json_loads((const char *)text.at, 0, NULL);

    free(text.at);
    if (job->has_details)
        details_add(json, job);
    return json;
}
