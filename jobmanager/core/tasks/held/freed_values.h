/* Takes large values that no client will read off the manager's disk. */
#pragma once

#include "jobmanager/core/state/state.h"

void values_remove(core_t *core, const job_t *job, const ranges_t *tasks);
