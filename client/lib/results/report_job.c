/* Jobs and tasks as JSON. */
#include "client/lib/connection/job.h"
#include "client/lib/connection/json.h"
#include "client/lib/results/jobs.h"
#include "client/lib/results/reader.h"
#include "common/base/limits.h"

#include <stdlib.h>
#include <string.h>

static json_t *seconds_or_null(double seconds)
{
    return seconds > 0 ? json_real(seconds) : json_null();
}

static json_t *job_json(const Pb__JobInfo *info)
{
    bytes_t text = {0};

    jobs_write_json(&text, info);

    json_t *job = json_loads((const char *)text.at, 0, NULL);

    free(text.at);
    return job;
}

static void needs_add(json_t *json, const Pb__Needs *needs)
{
    static const Pb__Needs blank = PB__NEEDS__INIT;

    needs = needs ?: &blank;
    json_put(json, "cpus", json_integer(MAX(needs->cpus, 1)));
    json_put(json, "memory", json_count_or_null((long)needs->memory));
    json_put(json, "gpus", json_real((double)needs->gpu_shares / GPU_SHARES));
    json_put(json, "gpu_optional", json_boolean(needs->gpu_optional));
    json_put(json, "gpu_memory", json_count_or_null((long)needs->gpu_memory));
    json_put(json, "resources", json_resources(needs->resources, needs->n_resources));
    json_put(json, "architecture", json_text_or_null(needs->architecture));
    json_put(json, "slotless", json_boolean(needs->slotless));
}

static json_t *options_json(const Pb__JobSpec *spec, const Pb__JobOptions *options)
{
    json_t *json = json_object();

    json_put(json, "retries", json_integer(options->retries));
    json_put(json, "at_most_once", json_boolean(options->at_most_once));
    json_put(json, "max_fails", json_count_or_null(options->max_fails));
    json_put(json, "max_workers", json_count_or_null(options->max_workers));
    json_put(json, "timeout", json_seconds(spec->timeout));
    json_put(json, "job_timeout", json_seconds(options->job_timeout));
    json_put(json, "on", json_text_or_null(options->on));
    json_put(json, "prefer", json_text_or_null(options->prefer));
    json_put(json, "expect", json_seconds(options->expected_time));
    json_put(json, "speculate", json_boolean(options->speculate));
    json_put(json, "together_min", json_count_or_null(options->together_min));
    json_put(json, "together_max", json_count_or_null(options->together_max));
    json_put(json, "weight", json_integer(MAX(options->weight, 1)));
    json_put(json, "group_slots", json_count_or_null(options->group_slots));
    needs_add(json, options->needs);
    json_put(json, "shell", json_boolean(spec->shell));
    json_put(json, "function", json_boolean(spec->function));
    json_put(json, "restart_worker", json_boolean(spec->restart_worker));
    json_put(json, "path", json_texts(spec->paths, spec->n_paths));
    return json;
}

static json_t *cause_json(const Pb__Cause *cause)
{
    jm_reason_t reason = (jm_reason_t)cause->reason;

    return json_pack("{ss si ss sI sI so}", "reason", jm_reason_name(reason), "code",
                     (int)cause->code, "text", jm_reason_text(reason, (int)cause->code), "count",
                     (json_int_t)cause->count, "example_task", (json_int_t)cause->example_task,
                     "example", json_text(cause->example));
}

static void details_add(json_t *job, const Pb__JobInfo *info)
{
    json_t *causes = json_array();
    json_t *set_aside = json_array();

    for (size_t i = 0; i < info->n_causes; i++)
        json_array_append_new(causes, cause_json(info->causes[i]));
    for (size_t i = 0; i < info->n_set_aside; i++)
        json_array_append_new(set_aside,
                              json_pack("{so so}", "worker", json_text(info->set_aside[i]->worker),
                                        "why", json_text(info->set_aside[i]->why)));
    json_put(job, "causes", causes);
    json_put(job, "set_aside", set_aside);
    json_put(job, "waits_for", json_texts(info->waits_for, info->n_waits_for));

    json_put(job, "command", json_texts(info->spec->argv, info->spec->n_argv));
    json_put(job, "directory", json_text(info->spec->directory));
    json_put(job, "mode", json_string(info->spec->shipped ? "shipped" : "in-place"));
    json_put(job, "options", options_json(info->spec, info->options));
}

static const Pb__JobInfo *job_describe_public(jm_t *jm, call_t *call, jm_job_t job)
{
    Pb__Describe *describe = CALL_BEGIN(call, DESCRIBE);

    describe->job = job;
    return CALL_RUN(jm, call, JOB);
}

jm_status_t jm_report_job(jm_t *jm, jm_job_t job, char **json)
{
    call_t call = {0};
    const Pb__JobInfo *info = job_describe(jm, &call, job, true);

    if (!info && strcmp(jm_error_cause(), "forbidden") == 0)
        info = job_describe_public(jm, &call, job);

    json_t *report = info ? job_json(info) : NULL;

    if (info && info->spec && info->options)
        details_add(report, info);
    call_clear(&call);
    return json_deliver(report, report, json);
}

/* What a task and each of its attempts have in common. */
static void ending_add(json_t *json, const jm_task_t *task)
{
    bool ended = task->state != JM_TASK_WAITING && task->state != JM_TASK_RUNNING;
    int exit_code = jm_task_exit_code(task);

    json_put(json, "exit_code", exit_code < 0 ? json_null() : json_integer(exit_code));
    json_put(json, "reason", json_text_or_null(ended ? jm_reason_name(task->reason) : ""));
    json_put(json, "text", json_text(ended ? jm_reason_text(task->reason, task->code) : ""));
    json_put(json, "worker", json_text_or_null(task->worker));
    json_put(json, "started", seconds_or_null(task->started));
    json_put(json, "ended", seconds_or_null(task->ended));
    json_put(json, "cpu_time", seconds_or_null(task->cpu_time));
    json_put(json, "peak_memory", json_count_or_null((long)task->peak_memory));
}

static json_t *attempt_json(const jm_task_t *attempt)
{
    json_t *json = json_pack("{sI}", "attempt", (json_int_t)attempt->attempts);
    jm_bytes_t note = attempt->streams[JM_NOTE];

    ending_add(json, attempt);
    json_put(json, "note", json_bytes(note.data, note.data ? note.size : 0));
    return json;
}

static bool history_add(json_t *report, jm_t *jm, jm_job_t job, uint32_t task)
{
    call_t call = {0};
    Pb__ReadAttempts *read = CALL_BEGIN(&call, READ_ATTEMPTS);
    json_t *history = json_array();
    outcome_t outcome;

    read->job = job;
    read->task = task;

    const Pb__Results *page = job_results_check(CALL_RUN(jm, &call, RESULTS));
    outcomes_reader_t outcomes = {.from = page ? page->outcomes : NULL};
    bool found = page;

    while (outcomes.from && outcomes_next(&outcomes, &outcome)) {
        jm_task_t attempt = job_task_from_outcome(page, &outcome);

        json_array_append_new(history, attempt_json(&attempt));
    }
    json_put(report, "history", history);
    call_clear(&call);
    return found;
}

jm_status_t jm_report_task(jm_t *jm, jm_job_t job, uint32_t task, char **json)
{
    json_t *report = json_object();
    const jm_task_t *found;
    jm_reader_t *reader;
    size_t count;
    bool read = jm_reader_open(jm, job, task, task, JM_SNAPSHOT, &reader) == JM_OK &&
                jm_reader_next(reader, JM_FOREVER, &found, &count) == JM_OK &&
                (count || error_set(FAULT_INPUT, "there is no task %u", task));

    if (read) {
        json_put(report, "task", json_integer(task));
        json_put(report, "state", json_string(jm_task_state_name(found->state)));
        json_put(report, "attempts", json_integer(found->attempts));
        ending_add(report, found);
        json_put(report, "waits_for", json_text(reader_waits_for(reader, task)));
    }
    jm_reader_close(reader);
    return json_deliver(report, read && history_add(report, jm, job, task), json);
}
