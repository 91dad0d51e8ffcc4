/* jm destroy, when it names no job. */
#pragma once

#include "client/cli/call.h"

/* Whether a flag picks the jobs. */
bool destroy_has_filter(const call_t *call);
int destroy_by_filter(call_t *call);
