/* Takes over the tasks of a worker that has connected. */
#pragma once

#include "jobmanager/core/state/state.h"

void adoption_run(core_t *core, worker_t *worker, const Pb__Message *message);
