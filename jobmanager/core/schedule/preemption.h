/* Ends tasks to make room for a job that outranks them. */
#pragma once

#include "jobmanager/core/state/state.h"

void preemption_watch(core_t *core);
