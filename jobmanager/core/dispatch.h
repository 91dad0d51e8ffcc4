/* Handing tasks out, and taking them back. */
#pragma once

#include "jobmanager/core/resources.h"

#define PREFETCH_BYTES (32 * MIB)

/* dispatch.c and placement.c */
void dispatch(core_t *core);
uint32_t dispatch_room_left(core_t *core, job_t *job, worker_t *worker);
void dispatch_retract(core_t *core, worker_t *worker);
void dispatch_retract_all(core_t *core);
void worker_reconsider(core_t *core, worker_t *worker);
bool worker_takes_tasks(const worker_t *worker);
bool worker_serves(const worker_t *worker, const job_t *job);
bool worker_suits(const core_t *core, const worker_t *worker, const job_t *job);
bool worker_may_run(const core_t *core, worker_t *worker, job_t *job);
bool worker_other_exists(core_t *core, job_t *job, uint32_t but, uint32_t nor, bool witness);
span_t *span_for_worker(core_t *core, job_t *job, worker_t *worker, bool prefetch);

/* leases.c and prefetch.c */
void assign_send(core_t *core, job_t *job, worker_t *worker, const span_row_t *part);
void lease_make(core_t *core, job_t *job, worker_t *worker, span_row_t part);
uint32_t assign_tasks(core_t *core, job_t *job, worker_t *worker, uint32_t most,
                      const reserved_t *reserved);
void lease_recall(core_t *core, job_t *job, span_row_t part);
int64_t prefetch_horizon(const core_t *core);
void worker_prefetch(core_t *core, worker_t *worker);

void prefetch_rebalance(core_t *core);
void worker_relist(core_t *core, worker_t *worker);
bool job_has_task_for(core_t *core, job_t *job, worker_t *worker);

/* speculation.c and preemption.c */
void speculative_attempts_review(core_t *core, job_t *job);
void speculative_attempts_forget(core_t *core, job_t *job);
const speculative_attempt_t *speculative_attempt_find(const job_t *job, const worker_t *worker,
                                                      uint32_t task, uint32_t attempt);
bool speculative_attempt_on_outcome(core_t *core, job_t *job, worker_t *worker,
                                    const outcome_t *outcome);
void speculative_attempt_on_returned(job_t *job, worker_t *worker, const Pb__Holding *returned);
void preemption_watch(core_t *core);

/* together.c */
bool apart_dispatch(core_t *core); /* true if it started tasks together, and may have more to do */
bool together_is_feasible(core_t *core, job_t *job);
bool together_is_due(const core_t *core, job_t *job);
void together_on_pass(core_t *core, job_t *job, span_row_t part);
void together_review(core_t *core, job_t *job);
