/* A task that runs out of memory gets more for its next attempt. Amounts are in MiB. */
#pragma once

#include "jobmanager/core/state/state.h"

/* What a task's next attempt gets, now that `part` has run out. */
uint32_t memory_raise(core_t *core, job_t *job, const span_row_t *part, uint64_t peak);

/* What it would get now, since the worker that had that much may have gone; 0 for its job's. */
uint32_t raised_memory_now(core_t *core, job_t *job, const span_row_t *part);
