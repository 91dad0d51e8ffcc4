/* Leaves tasks to faster or preferred workers. */
#pragma once

#include "jobmanager/core/state/state.h"

void balance_order_idle(core_t *core); /* the fastest first */
bool balance_is_near_end(core_t *core, const job_t *job, const worker_t *worker);
bool balance_declines(core_t *core, job_t *job, worker_t *worker);
