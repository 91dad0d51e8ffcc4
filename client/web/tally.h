/* When and where a job's tasks ran, and for how long, in memory that does not grow with their
 * number. Each task is read from the manager once. All zeroes is an empty tally. */
#pragma once

#include "client/watch/source.h"

#define TALLY_COLUMNS 256
#define TALLY_BINS_PER_DOUBLING 16
#define TALLY_BINS (48 * TALLY_BINS_PER_DOUBLING) /* from a microsecond up */

typedef struct {
    double busy[TALLY_COLUMNS]; /* seconds of tasks */
    uint32_t failed[TALLY_COLUMNS];
    uint32_t tasks;
} row_t; /* of the timeline: one worker */

typedef struct {
    jm_reader_t *reader;
    double job_submitted_at, job_ended_at;
    uint64_t read, by_state[JM_TASK_SKIPPED + 1];

    double origin, step, end;
    VECTOR(row_t) rows;
    json_t *row_numbers; /* by worker */
    json_t *bars;        /* each task, while they are few */

    uint32_t bins[TALLY_BINS], timed, longest_task;
    double shortest, longest, sum;
} tally_t;

/* Reads for a moment at most. `job` is its report, fetched since the last update. */
bool tally_update(tally_t *self, source_t *source, const jm_job_report_t *job);

/* {read, origin, step, end, rows: [{worker, tasks, busy: [], failed: []}],
 *  bars: null or [[task, row, started, ended, state]],
 *  times: {count, shortest, longest, longest_task, mean, bins: [[from, to, count]]}}
 * `busy` is the mean number of tasks at work in each step from `origin`. */
json_t *tally_json(const tally_t *self);
void tally_clear(tally_t *self);
