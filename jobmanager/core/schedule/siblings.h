/* Siblings are tasks whose large results one later task gathers. They share a home, so that those
 * results need not move. */
#pragma once

#include "jobmanager/core/state/homes.h"

/* Whether its tasks may have siblings. */
bool job_has_siblings(core_t *core, const job_t *job);

/* Queues the job's next tasks where their siblings are, until one comes to this worker or has no
 * siblings. Tasks of which none has started come here. Returns whether any came. */
bool siblings_queue(core_t *core, job_t *job, worker_t *worker);

/* The bytes that would have to be sent to its siblings, if it ran on that worker. */
uint64_t sibling_bytes_away(const job_t *job, const homed_task_t *task, const worker_t *worker);
