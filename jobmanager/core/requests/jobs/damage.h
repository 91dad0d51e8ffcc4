/* Messages that the store could not complete. */
#pragma once

#include "jobmanager/core/state/state.h"

void damage_contain(core_t *core, const outgoing_t *outgoing);
