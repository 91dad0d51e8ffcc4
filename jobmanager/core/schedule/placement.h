/* Which task a worker may get now. */
#pragma once

#include "jobmanager/core/tasks/workers/resources.h"

uint32_t owner_room(const job_t *job);
uint32_t job_room(const job_t *job);
bool job_has_room_to_start(const job_t *job);
bool job_may_fill(job_t *job, worker_t *worker);
bool job_has_task_for(core_t *core, job_t *job, worker_t *worker);
bool raised_memory_fits(const worker_t *worker, uint32_t raised, const reserved_t *reserved);
span_t *span_for_worker(core_t *core, job_t *job, worker_t *worker, bool prefetch);
