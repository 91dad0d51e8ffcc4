/* Jobs' options, shared among the jobs that have the same. */
#pragma once

#include "jobmanager/core/state/state.h"

void job_options_take(core_t *core, job_t *job, const Pb__JobOptions *options);
void job_options_release(core_t *core, job_t *job);
