/* How long a job still needs. */
#pragma once

#include "jobmanager/core/state/state.h"

int64_t job_time_left(core_t *core, job_t *job);
