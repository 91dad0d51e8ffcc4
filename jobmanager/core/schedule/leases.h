/* Gives tasks to a worker. */
#pragma once

#include "jobmanager/core/tasks/workers/resources.h"

#define PREFETCH_BYTES (32 * MIB)

int64_t prefetch_horizon(const core_t *core);
Pb__Assign *assign_send(core_t *core, job_t *job, worker_t *worker, const span_row_t *part);
Pb__Assign *lease_make(core_t *core, job_t *job, worker_t *worker, span_row_t part);
uint32_t assign_run(core_t *core, job_t *job, worker_t *worker, span_row_t part, uint32_t most,
                    const reserved_t *reserved);
uint32_t assign_tasks(core_t *core, job_t *job, worker_t *worker, uint32_t most,
                      const reserved_t *reserved);
