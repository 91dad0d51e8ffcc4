/* Starts stragglers a second time. */
#pragma once

#include "jobmanager/core/state/state.h"

void speculation_start(core_t *core, job_t *job);
