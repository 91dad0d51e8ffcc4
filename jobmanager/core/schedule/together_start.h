/* Starts tasks together. */
#pragma once

#include "jobmanager/core/state/state.h"

/* Whether it keeps every free slot from later jobs, until its tasks can start together. */
bool job_keeps_all(core_t *core, job_t *job);

bool together_start(core_t *core, job_t *job);
