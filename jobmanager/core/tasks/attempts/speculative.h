/* Second attempts at running tasks. */
#pragma once

#include "jobmanager/core/state/state.h"

const speculative_attempt_t *speculative_attempt_find(const job_t *job, const worker_t *worker,
                                                      uint32_t task, uint32_t attempt);
void speculative_attempt_add(job_t *job, worker_t *worker, uint32_t task, uint32_t attempt);
void speculative_attempts_forget(core_t *core, job_t *job);
bool speculative_attempt_on_outcome(core_t *core, job_t *job, worker_t *worker,
                                    const outcome_t *outcome);
void speculative_attempt_on_returned(core_t *core, job_t *job, worker_t *worker,
                                     const Pb__Holding *returned);
void speculative_attempts_prune(core_t *core, job_t *job);
