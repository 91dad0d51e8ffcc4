/* Which large results a task needs, and where they are. */
#pragma once

#include "jobmanager/core/state/homes.h"

/* Gives a home to each of these tasks that has large inputs. All that they wait for has succeeded.
 * `child` is NULL for tasks without parents. */
void large_inputs_note(core_t *core, job_t *job, range_t tasks, const child_t *child);

/* Whether its tasks may be given homes. */
bool job_follows_inputs(const job_t *job);

/* Whether its tasks all need the same large results, and are few enough for it to matter where. */
bool job_has_common_inputs(core_t *core, const job_t *job);

/* The bytes that this worker would have to fetch. */
uint64_t large_inputs_missing(core_t *core, const job_t *job, const homed_task_t *task,
                              const worker_t *worker);
