/* Tasks that wait on a worker for one of its slots. */
#pragma once

#include "jobmanager/core/state/state.h"

void worker_prefetch(core_t *core, worker_t *worker);
void prefetch_rebalance(core_t *core);
