/* Sends a task to the worker that has its large inputs, when that ends it sooner. */
#pragma once

#include "jobmanager/core/schedule/queues/queue_scan.h"

/* Whether the rules of this file and of siblings.h apply to it. Most jobs are spared them. */
bool job_moves_data(core_t *core, const job_t *job);

/* Fills up to `most` free slots, and more with tasks whose inputs are there already. If it leaves
 * the job's tasks to other workers, it adds to `reserved` what they may yet need here. */
bool locality_assign(core_t *core, queue_scan_t *scan, job_t *job, worker_t *worker, uint32_t most,
                     reserved_t *reserved);

/* Queues up to `most` tasks there that have next to nothing to fetch. Returns how many. */
uint32_t locality_prefetch(core_t *core, job_t *job, worker_t *worker, uint32_t most);

/* Brings the idle workers that have the inputs of tasks on offer to the front of their list. */
void locality_order_idle(core_t *core);
