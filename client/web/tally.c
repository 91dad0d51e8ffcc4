#include "client/web/tally.h"

#include "client/watch/numbering.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <math.h>
#include <stdlib.h>

#define READING_TIME (200 * MILLISECOND)
#define BARS_LIMIT 1000
#define ROWS_LIMIT 200
#define OTHER_WORKERS "other workers"
#define FINEST_STEP 1e-4

void tally_clear(tally_t *self)
{
    jm_reader_close(self->reader);
    json_decref(self->row_numbers);
    json_decref(self->bars);
    free(self->rows.at);
    *self = (tally_t){0};
}

static size_t row_number(tally_t *self, const char *worker)
{
    bool has_row = self->rows.count < ROWS_LIMIT || json_object_get(self->row_numbers, worker);
    size_t number = numbering_get(self->row_numbers, has_row ? worker : OTHER_WORKERS);

    if (number == self->rows.count)
        VECTOR_PUSH(self->rows, (row_t){0});
    return number;
}

static void columns_merge(tally_t *self)
{
    for (size_t i = 0; i < self->rows.count; i++) {
        row_t *row = &self->rows.at[i], merged = {.tasks = row->tasks};

        for (size_t column = 0; column < TALLY_COLUMNS; column++) {
            merged.busy[column / 2] += row->busy[column];
            merged.failed[column / 2] += row->failed[column];
        }
        *row = merged;
    }
    self->step *= 2;
}

/* After a retry, the job's start is later than that of the tasks it kept. */
static void origin_move_back(tally_t *self, double moment)
{
    while ((self->end - moment) / self->step >= TALLY_COLUMNS - 2)
        columns_merge(self);

    size_t shift = (size_t)ceil((self->origin - moment) / self->step);

    for (size_t i = 0; i < self->rows.count; i++) {
        row_t *row = &self->rows.at[i], moved = {.tasks = row->tasks};

        for (size_t column = shift; column < TALLY_COLUMNS; column++) {
            moved.busy[column] = row->busy[column - shift];
            moved.failed[column] = row->failed[column - shift];
        }
        *row = moved;
    }
    self->origin -= (double)shift * self->step;
}

static void timeline_add(tally_t *self, const jm_task_t *task)
{
    if (task->started < self->origin)
        origin_move_back(self, task->started);

    double from = MAX(task->started - self->origin, 0), to = MAX(task->ended - self->origin, from);
    size_t number = row_number(self, task->worker);
    row_t *row = &self->rows.at[number];

    while (to / self->step >= TALLY_COLUMNS)
        columns_merge(self);

    size_t last = (size_t)(to / self->step);

    for (size_t column = (size_t)(from / self->step); column <= last; column++)
        row->busy[column] +=
            MIN(to, (double)(column + 1) * self->step) - MAX(from, (double)column * self->step);
    row->failed[last] += task->state == JM_TASK_FAILED;
    row->tasks++;
    self->end = MAX(self->end, self->origin + to);
    if (json_array_size(self->bars) == BARS_LIMIT) {
        json_decref(self->bars);
        self->bars = NULL;
    }
    if (self->bars)
        json_array_append_new(self->bars, json_pack("[I I f f s]", (json_int_t)task->task,
                                                    (json_int_t)number, task->started, task->ended,
                                                    jm_task_state_name(task->state)));
}

static void histogram_add(tally_t *self, const jm_task_t *task)
{
    double seconds = task->ended - task->started;
    size_t bin = (size_t)(TALLY_BINS_PER_DOUBLING * log2(MAX(seconds * SECOND, 1)));

    self->bins[MIN(bin, TALLY_BINS - 1)]++;
    self->shortest = self->timed ? MIN(self->shortest, seconds) : seconds;
    if (seconds >= self->longest) {
        self->longest = seconds;
        self->longest_task = task->task;
    }
    self->sum += seconds;
    self->timed++;
}

static void tally_add(tally_t *self, const jm_task_t *task)
{
    self->read++;
    self->by_state[task->state]++;
    if (task->started == 0 || task->ended < task->started || !*task->worker)
        return;
    timeline_add(self, task);
    if (task->state != JM_TASK_CANCELLED)
        histogram_add(self, task);
}

/* A retry takes back endings that were counted, and a restored manager may reuse an id. */
static bool tally_is_outdated(const tally_t *self, const jm_job_report_t *job)
{
    for (jm_task_state_t state = JM_TASK_SUCCEEDED; state <= JM_TASK_SKIPPED; state++)
        if (report_tasks_in(&job->progress, state) < self->by_state[state])
            return true;
    return job->submitted_at != self->job_submitted_at ||
           (self->job_ended_at > 0 && job->ended_at != self->job_ended_at);
}

static bool tally_begin(tally_t *self, source_t *source, const jm_job_report_t *job)
{
    tally_clear(self);
    self->job_submitted_at = job->submitted_at;
    self->step = FINEST_STEP;
    self->row_numbers = json_object();
    self->bars = json_array();
    return source_check(source, jm_reader_open(source_jm(source), job->id, 1, JM_ALL_TASKS,
                                               JM_AS_COMPLETED, &self->reader));
}

bool tally_update(tally_t *self, source_t *source, const jm_job_report_t *job)
{
    int64_t until = clock_steady() + READING_TIME;
    const jm_task_t *tasks;
    size_t count = 1;

    if ((!self->reader || tally_is_outdated(self, job)) && !tally_begin(self, source, job))
        return false;
    self->job_ended_at = job->ended_at;
    if (self->rows.count == 0)
        self->origin = self->end = job->started_at ?: self->job_submitted_at;
    while (count > 0 && self->read < report_tasks_ended(&job->progress) && clock_steady() < until) {
        jm_status_t status = jm_reader_next(self->reader, 0, &tasks, &count);

        if (status != JM_TIMEOUT && !source_check(source, status)) {
            tally_clear(self);
            return false;
        }
        for (size_t i = 0; i < count; i++)
            tally_add(self, &tasks[i]);
    }
    return true;
}

static json_t *row_json(const tally_t *self, const char *worker, const row_t *row)
{
    json_t *busy = json_array(), *failed = json_array();

    /* Bars say it all. */
    for (size_t column = 0; !self->bars && column < TALLY_COLUMNS; column++) {
        json_array_append_new(busy, json_real(round(100 * row->busy[column] / self->step) / 100));
        json_array_append_new(failed, json_integer(row->failed[column]));
    }
    return json_pack("{ss sI so so}", "worker", worker, "tasks", (json_int_t)row->tasks, "busy",
                     busy, "failed", failed);
}

static double bin_start(size_t bin)
{
    return exp2((double)bin / TALLY_BINS_PER_DOUBLING) / SECOND;
}

static json_t *times_json(const tally_t *self)
{
    json_t *bins = json_array();
    uint32_t given = 0;

    for (size_t bin = 0; given < self->timed; bin++) {
        given += self->bins[bin];
        if (given)
            json_array_append_new(bins, json_pack("[f f I]", bin_start(bin), bin_start(bin + 1),
                                                  (json_int_t)self->bins[bin]));
    }
    return json_pack("{sI sf sf sI sf so}", "count", (json_int_t)self->timed, "shortest",
                     self->shortest, "longest", self->longest, "longest_task",
                     (json_int_t)self->longest_task, "mean", self->sum / MAX(self->timed, 1),
                     "bins", bins);
}

json_t *tally_json(const tally_t *self)
{
    json_t *rows = json_array(), *number;
    const char *worker;

    json_object_foreach (self->row_numbers, worker, number) {
        json_array_append_new(rows,
                              row_json(self, worker, &self->rows.at[json_integer_value(number)]));
    }
    return json_pack("{sI sf sf sf so sO? so}", "read", (json_int_t)self->read, "origin",
                     self->origin, "step", self->step, "end", self->end, "rows", rows, "bars",
                     self->bars, "times", times_json(self));
}
