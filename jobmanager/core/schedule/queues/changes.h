/* Keeps the scheduler's state in step with the jobs and workers. */
#pragma once

#include "jobmanager/core/state/state.h"

/* Reads the wake-ups that wait. Nothing in private.h is up to date until then. */
void changes_apply(core_t *core);
