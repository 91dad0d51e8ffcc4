/* What is learnt of how long tasks take where. */
#pragma once

#include "jobmanager/core/state/state.h"

#define WORTH_TIMING (20 * MILLISECOND) /* shorter tasks show overheads, not speed */
#define KINDS_LIMIT 100000U

void task_time_learn(job_t *job, uint64_t total_time, uint32_t count);
double worker_speed(const worker_t *worker, bool gpu);
double speed_beside_load(const job_t *job, const worker_t *worker, double outside_load);
double expected_task_time(const job_t *job, const worker_t *worker);
void run_times_begin(core_t *core, job_t *job);
double speed_when_full(const worker_t *worker);
double run_time_spread(const job_t *job); /* its run times' standard deviation, over their mean */
void run_times_learn(core_t *core, job_worker_t *job_worker, const span_row_t *lease,
                     const outcome_t *outcome);
void run_times_remember(core_t *core, const job_t *job);
bool task_outlasts_worker(const core_t *core, job_t *job, worker_t *worker);

/* A worker stops a task that checkpoints before it closes, and must not get it straight back. */
void run_times_on_evicted(const core_t *core, job_worker_t *job_worker);
double running_time_left(core_t *core, const worker_t *worker, const running_t *running);
