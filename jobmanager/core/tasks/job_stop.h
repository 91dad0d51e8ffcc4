/* Ending a job's work on its workers. */
#pragma once

#include "jobmanager/core/state/state.h"

void job_stop(core_t *core, job_t *job, stop_t why);

/* Also ends whatever tasks of it they run. */
void job_drop_from_workers(core_t *core, job_t *job);
