/* A task's report, with its earlier attempts. */
#include "client/lib/connection/job.h"
#include "client/lib/connection/reuse_notes.h"
#include "client/lib/reports/report.h"
#include "client/lib/results/reader.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <stdlib.h>

static void outcome_add(json_t *json, const jm_outcome_t *outcome)
{
    json_put(json, "exit_code",
             outcome->exit_code < 0 ? json_null() : json_integer(outcome->exit_code));
    json_put(json, "reason",
             outcome->has_ended ? json_string(jm_reason_name(outcome->reason)) : json_null());
    json_put(json, "text", json_string(outcome->text));
    json_put(json, "worker", json_text_or_null(outcome->worker));
    json_put(json, "started", json_seconds(outcome->started));
    json_put(json, "ended", json_seconds(outcome->ended));
    json_put(json, "cpu_time", json_seconds(outcome->cpu_time));
    json_put(json, "peak_memory", json_count_or_null(outcome->peak_memory));
    json_put(json, "raised_memory", json_count_or_null(outcome->raised_memory));
}

static json_t *attempt_json(const jm_attempt_t *attempt)
{
    json_t *json = json_pack("{sI}", "attempt", (json_int_t)attempt->number);

    outcome_add(json, &attempt->outcome);
    json_put(json, "note", json_string(attempt->note));
    return json;
}

static json_t *task_json(const void *report)
{
    const jm_task_report_t *task = report;
    json_t *json = json_object(), *history = json_array();

    for (size_t i = 0; i < task->history_count; i++)
        json_array_append_new(history, attempt_json(&task->history[i]));
    json_put(json, "task", json_integer(task->task));
    json_put(json, "state", json_string(jm_task_state_name(task->state)));
    json_put(json, "attempts", json_integer(task->attempts));
    outcome_add(json, &task->outcome);
    json_put(json, "waits_for", json_string(task->waits_for));
    json_put(json, "reused_job", json_count_or_null(task->reused_job));
    json_put(json, "reused_task", json_count_or_null(task->reused_task));
    json_put(json, "not_reused", json_text_or_null(task->not_reused));
    json_put(json, "history", history);
    return json;
}

static jm_outcome_t outcome_of(arena_t *arena, const jm_task_t *task)
{
    bool ended = task->state != JM_TASK_WAITING && task->state != JM_TASK_RUNNING;

    return (jm_outcome_t){
        .has_ended = ended,
        .reason = task->reason,
        .text = report_text(arena, ended ? jm_reason_text(task->reason, task->code) : ""),
        .exit_code = jm_task_exit_code(task),
        .worker = report_text(arena, task->worker),
        .started = task->started,
        .ended = task->ended,
        .cpu_time = task->cpu_time,
        .peak_memory = task->peak_memory,
        .raised_memory = task->raised_memory * MIB,
    };
}

static jm_attempt_t attempt_of(arena_t *arena, const jm_task_t *task)
{
    jm_bytes_t note = task->streams[JM_NOTE];

    return (jm_attempt_t){.number = task->attempts,
                          .outcome = outcome_of(arena, task),
                          .note = note.data ? text_to_utf8(arena, note.data, note.size) : ""};
}

static bool history_read(jm_task_report_t *self, jm_t *jm, jm_job_t job)
{
    call_t call = {0};
    Pb__ReadAttempts *read = CALL_BEGIN(&call, READ_ATTEMPTS);
    VECTOR(jm_attempt_t) history = {0};
    arena_t *arena = report_arena(self);
    outcome_t outcome;

    read->job = job;
    read->task = self->task;

    const Pb__Results *page = job_results_check(CALL_RUN(jm, &call, RESULTS));
    outcomes_reader_t outcomes = {.from = page ? page->outcomes : NULL};
    bool found = page;

    while (outcomes.from && outcomes_next(&outcomes, &outcome)) {
        jm_task_t attempt = job_task_from_outcome(page, &outcome);

        VECTOR_PUSH(history, attempt_of(arena, &attempt));
    }
    self->history = arena_copy(arena, history.at, history.count * sizeof *history.at);
    self->history_count = history.count;
    free(history.at);
    call_clear(&call);
    return found;
}

static bool latest_read(jm_task_report_t *self, jm_t *jm, jm_job_t job)
{
    const jm_task_t *found;
    jm_reader_t *reader;
    size_t count;
    bool read = jm_reader_open(jm, job, self->task, self->task, JM_SNAPSHOT, &reader) == JM_OK &&
                jm_reader_next(reader, JM_FOREVER, &found, &count) == JM_OK &&
                (count || error_set(FAULT_INPUT, "there is no task %u", self->task));

    if (read) {
        self->state = found->state;
        self->attempts = found->attempts;
        self->outcome = outcome_of(report_arena(self), found);
        self->waits_for = report_text(report_arena(self), reader_waits_for(reader, self->task));
    }
    jm_reader_close(reader);
    return read;
}

static bool reuse_read(jm_task_report_t *self, jm_t *jm, jm_job_t job)
{
    call_t call = {0};
    const Pb__JobInfo *info = reuse_notes_ask(jm, &call, job, self->task);
    const Pb__ReuseNote *note = info && info->n_reuse_notes ? info->reuse_notes[0] : NULL;
    bool answered = info;

    self->not_reused = "";
    if (note && note->first == self->task) {
        self->reused_job = note->from_job;
        self->reused_task = note->from_task;
        self->not_reused = report_text(report_arena(self), note->why);
    }
    call_clear(&call);
    return answered;
}

jm_status_t jm_get_task_report(jm_t *jm, jm_job_t job, uint32_t task, jm_task_report_t **report)
{
    jm_task_report_t *self = report_new(sizeof *self, task_json);

    self->task = task;
    *report = report_keep_if(self, latest_read(self, jm, job) && history_read(self, jm, job) &&
                                       reuse_read(self, jm, job));
    return error_status(*report);
}

jm_status_t jm_report_task(jm_t *jm, jm_job_t job, uint32_t task, char **json)
{
    jm_task_report_t *report;

    jm_get_task_report(jm, job, task, &report);
    return report_deliver(report, json);
}
