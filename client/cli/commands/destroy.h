/* jm destroy, when it names no job. */
#pragma once

#include "client/cli/invocation.h"

/* Whether a flag picks the jobs. */
bool destroy_has_filter(const invocation_t *invocation);
int destroy_by_filter(invocation_t *invocation);
