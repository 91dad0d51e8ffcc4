/* Which task a worker may get now. */
#pragma once

#include "jobmanager/core/state/state.h"

uint32_t owner_room(const job_t *job);
uint32_t job_room(const job_t *job);
bool job_may_fill(job_t *job, worker_t *worker);
bool job_has_task_for(core_t *core, job_t *job, worker_t *worker);
span_t *span_for_worker(core_t *core, job_t *job, worker_t *worker, bool prefetch);
