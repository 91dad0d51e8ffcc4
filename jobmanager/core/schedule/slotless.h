/* Tasks that take no slot. */
#pragma once

#include "jobmanager/core/state/state.h"

void slotless_dispatch(core_t *core, job_t *job);
