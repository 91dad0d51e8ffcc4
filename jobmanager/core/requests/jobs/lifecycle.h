/* Acts on the jobs that have changed, and destroys jobs. */
#pragma once

#include "jobmanager/core/state/state.h"

void job_destroy(core_t *core, job_t *job);
void jobs_settle(core_t *core);
