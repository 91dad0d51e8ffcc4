/* What is learnt of how long tasks take where. */
#pragma once

#include "jobmanager/core/state.h"

#define WORTH_TIMING (20 * MILLISECOND) /* shorter tasks show overheads, not speed */

/* pace.c */
void task_time_learn(job_t *job, uint64_t total_time, uint32_t count);
void pace_begin(core_t *core, job_t *job);
void pace_learn(core_t *core, job_worker_t *job_worker, const span_row_t *lease,
                const outcome_t *outcome);
void pace_remember(core_t *core, const job_t *job);
double worker_speed(const worker_t *worker, bool gpu);
double pace_task_time(const job_t *job, const worker_t *worker);
bool pace_outlasts(const core_t *core, const job_t *job, const worker_t *worker);
double pace_beside(const job_t *job, const worker_t *worker, double outside_load);
double pace_when_full(const worker_t *worker);
double pace_spread(const job_t *job); /* its run times' standard deviation, over their mean */
double pace_running_left(core_t *core, const worker_t *worker, const running_t *running);

/* balance.c */
void workers_rank(core_t *core);
void balance_order_idle(core_t *core); /* the fastest first */
bool balance_is_near_end(core_t *core, const job_t *job, const worker_t *worker);
void balance_reconsider(core_t *core, job_t *job); /* when tasks of it have ended */
bool balance_declines(core_t *core, job_t *job, worker_t *worker);

/* time_left.c */
int64_t pace_time_left(core_t *core, job_t *job);
