#include "client/web/table.h"

#include "client/watch/numbering.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

#define READING_TIME (200 * MILLISECOND)
#define ROWS_LIMIT 4000000
#define VALUES_LIMIT (256 * MIB)
#define VALUE_LIMIT 200

void table_clear(table_t *self)
{
    jm_reader_close(self->listing);
    jm_reader_close(self->endings);
    json_decref(self->worker_numbers);
    arena_clear(&self->arena);
    free(self->rows.at);
    free(self->values.at);
    free((void *)self->columns.at);
    free((void *)self->workers.at);
    free(self->running.at);
    memset(self, 0, sizeof *self);
}

const char *table_value(const table_t *self, const table_row_t *row, size_t column)
{
    const char *value = (const char *)self->values.at + row->values_at;

    for (; column > 0; column--)
        value += strlen(value) + 1;
    return value;
}

static void reader_drop(jm_reader_t **reader)
{
    jm_reader_close(*reader);
    *reader = NULL;
}

static uint32_t worker_number(table_t *self, const char *name)
{
    size_t number = numbering_get(self->worker_numbers, name);

    if (number == self->workers.count)
        VECTOR_PUSH(self->workers, text_to_utf8(&self->arena, name, strlen(name)));
    return (uint32_t)number;
}

static bool row_has_ended(const table_row_t *row)
{
    return row->state >= JM_TASK_SUCCEEDED;
}

static void row_reset(table_row_t *row)
{
    *row = (table_row_t){row->values_at, .seconds = -1, .state = JM_TASK_WAITING};
}

static void row_end(table_t *self, const jm_task_t *task)
{
    table_row_t *row = &self->rows.at[task->task - 1];
    bool is_timed = task->started > 0 && task->ended >= task->started;

    *row = (table_row_t){.values_at = row->values_at,
                         .worker = worker_number(self, task->worker),
                         .attempts = task->attempts,
                         .memory_kib = (uint32_t)MIN(task->peak_memory / KIB, UINT32_MAX),
                         .seconds = is_timed ? (float)(task->ended - task->started) : -1,
                         .code = (uint16_t)task->code,
                         .state = (uint8_t)task->state,
                         .reason = (uint8_t)task->reason};
    self->by_state[task->state]++;
}

static void row_add(table_t *self, const jm_task_t *task)
{
    table_row_t row = {.values_at = (uint32_t)self->values.count};

    for (size_t i = 0; i < self->columns.count; i++) {
        size_t length = strnlen(task->values[i], VALUE_LIMIT);

        bytes_append(&self->values, task->values[i], length);
        if (task->values[i][length])
            bytes_append(&self->values, "...", strlen("..."));
        bytes_append(&self->values, "", 1);
    }
    row_reset(&row);
    VECTOR_PUSH(self->rows, row);
    if (task->state >= JM_TASK_SUCCEEDED)
        row_end(self, task);
}

static jm_status_t listing_open(table_t *self, source_t *source, jm_job_t job)
{
    jm_status_t status = jm_reader_open(source_jm(source), job, (uint32_t)self->rows.count + 1,
                                        ROWS_LIMIT, JM_SNAPSHOT | JM_WITH_VALUES, &self->listing);
    size_t count = 0;
    const char *const *names = status == JM_OK ? jm_reader_columns(self->listing, &count) : NULL;

    for (size_t i = self->columns.count; i < count; i++)
        VECTOR_PUSH(self->columns, text_to_utf8(&self->arena, names[i], strlen(names[i])));
    return status;
}

static bool lacks_rows(const table_t *self, const jm_job_report_t *job)
{
    return self->rows.count < MIN(job->progress.total, ROWS_LIMIT) &&
           self->values.count < VALUES_LIMIT;
}

static jm_status_t listing_read(table_t *self, source_t *source, jm_job_t job)
{
    jm_status_t status = self->listing ? JM_OK : listing_open(self, source, job);
    const jm_task_t *tasks;
    size_t count = 0;

    if (status == JM_OK)
        status = jm_reader_next(self->listing, JM_FOREVER, &tasks, &count);
    for (size_t i = 0; i < count; i++)
        row_add(self, &tasks[i]);
    if (count == 0) /* the job may have grown since it was opened */
        reader_drop(&self->listing);
    reader_drop(&self->endings);
    return status;
}

static jm_status_t endings_open(table_t *self, source_t *source, jm_job_t job)
{
    VECTOR(uint32_t) unended = {0};
    jm_status_t status =
        jm_reader_open(source_jm(source), job, 1, JM_ALL_TASKS, JM_AS_COMPLETED, &self->endings);

    for (size_t i = 0; i < self->rows.count; i++)
        if (!row_has_ended(&self->rows.at[i]))
            VECTOR_PUSH(unended, (uint32_t)i + 1);
    if (status == JM_OK)
        status = jm_reader_only(self->endings, unended.at, unended.count);
    free(unended.at);
    return status;
}

/* JM_TIMEOUT once there is no more for now. */
static jm_status_t endings_read(table_t *self, source_t *source, const jm_job_report_t *job)
{
    uint32_t ended = 0;
    const jm_task_t *tasks;
    size_t count = 0;

    for (size_t state = 0; state < COUNT_OF(self->by_state); state++)
        ended += self->by_state[state];
    if (ended >= report_tasks_ended(&job->progress))
        return JM_TIMEOUT;

    jm_status_t status = self->endings ? JM_OK : endings_open(self, source, job->id);

    if (status == JM_OK)
        status = jm_reader_next(self->endings, 0, &tasks, &count);
    for (size_t i = 0; i < count; i++)
        row_end(self, &tasks[i]);
    return status == JM_OK && count == 0 ? JM_TIMEOUT : status;
}

/* A retry takes endings back. */
static void endings_review(table_t *self, const jm_job_report_t *job)
{
    bool is_outdated = self->job_ended_at > 0 && job->ended_at != self->job_ended_at;

    self->job_ended_at = job->ended_at;
    for (jm_task_state_t state = JM_TASK_SUCCEEDED; state <= JM_TASK_SKIPPED; state++)
        is_outdated |= report_tasks_in(&job->progress, state) < self->by_state[state];
    if (!is_outdated)
        return;
    for (size_t i = 0; i < self->rows.count; i++)
        row_reset(&self->rows.at[i]);
    memset(self->by_state, 0, sizeof self->by_state);
    reader_drop(&self->listing);
    reader_drop(&self->endings);
}

static void running_note(table_t *self, const jm_worker_t *worker, const jm_running_t *running)
{
    if (running->task - 1 >= self->rows.count || row_has_ended(&self->rows.at[running->task - 1]))
        return;

    table_row_t *row = &self->rows.at[running->task - 1];

    row->state = JM_TASK_RUNNING;
    row->worker = worker_number(self, worker->node.name);
    row->attempts = running->attempt;
    row->seconds = (float)MAX((double)clock_wall() / SECOND - running->started, 0);
    VECTOR_PUSH(self->running, running->task);
}

static void running_update(table_t *self, jm_job_t job, const jm_cluster_report_t *cluster)
{
    for (size_t i = 0; i < self->running.count; i++)
        if (!row_has_ended(&self->rows.at[self->running.at[i] - 1]))
            row_reset(&self->rows.at[self->running.at[i] - 1]);
    self->running.count = 0;
    for (size_t i = 0; i < cluster->worker_count; i++)
        for (size_t k = 0; k < cluster->workers[i].running_count; k++)
            if (cluster->workers[i].running[k].job == job)
                running_note(self, &cluster->workers[i], &cluster->workers[i].running[k]);
}

bool table_update(table_t *self, source_t *source, const jm_job_report_t *job,
                  const jm_cluster_report_t *cluster)
{
    int64_t until = clock_steady() + READING_TIME;
    jm_status_t status = JM_OK;

    /* A restored manager may reuse an id. */
    if (!self->worker_numbers || job->submitted_at != self->job_submitted_at) {
        table_clear(self);
        self->job_submitted_at = job->submitted_at;
        self->worker_numbers = json_object();
        worker_number(self, "");
    }
    endings_review(self, job);
    while (status == JM_OK && clock_steady() < until)
        status = lacks_rows(self, job) ? listing_read(self, source, job->id)
                                       : endings_read(self, source, job);
    self->is_behind = status == JM_OK;
    running_update(self, job->id, cluster);
    if (status == JM_TIMEOUT || source_check(source, status))
        return true;
    reader_drop(&self->listing);
    reader_drop(&self->endings);
    return false;
}
