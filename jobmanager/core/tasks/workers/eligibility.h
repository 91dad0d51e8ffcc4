/* Which workers may run a job. */
#pragma once

#include "jobmanager/core/state/state.h"

/* Failures in a row, on a worker that has passed no task, that put it on trial. */
#define STREAK_LIMIT 10U

bool worker_serves(const worker_t *worker, const job_t *job);
bool worker_suits(const core_t *core, const worker_t *worker, const job_t *job);
bool worker_may_run(const core_t *core, worker_t *worker, job_t *job);
bool job_worker_is_witness(const job_worker_t *job_worker, trial_t trial);
bool trial_admits(job_t *job, const span_row_t *part, worker_t *worker);
bool worker_other_exists(core_t *core, job_t *job, uint32_t but, uint32_t nor, trial_t trial);

/* The most tasks at once that its own, its group's and its user's limits ever allow. */
uint32_t job_task_limit(const job_t *job);

uint32_t together_capacity(core_t *core, job_t *job);
bool together_may_oversubscribe(const core_t *core, const job_t *job);
bool together_is_feasible(core_t *core, job_t *job);
