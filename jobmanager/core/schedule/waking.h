/* Wakes sleeping workers for tasks that wait. */
#pragma once

#include "jobmanager/core/state/state.h"

/* After a start or a change of settings. */
void waking_review_soon(core_t *core);
