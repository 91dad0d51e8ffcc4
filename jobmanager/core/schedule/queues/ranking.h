/* The workers by speed. */
#pragma once

#include "jobmanager/core/state/state.h"

void workers_rank(core_t *core);
