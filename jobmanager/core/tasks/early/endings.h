/* Workers are told to drop a job that has ended once that is on disk. Until then the message has
 * no place in their sequence, where it would hold up every early Assign behind it. */
#pragma once

#include "jobmanager/core/state/state.h"

void ending_add(core_t *core, job_t *job, const worker_t *worker);
void endings_on_committed(core_t *core);

/* Before the job's tasks are handed out again. */
void endings_tell_now(core_t *core, job_t *job);
