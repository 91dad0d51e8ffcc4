/* One round of handing out tasks. */
#pragma once

#include "jobmanager/core/state/state.h"

void dispatch(core_t *core);
