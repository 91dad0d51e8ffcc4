/* jm top. */
#pragma once

#include "client/cli/invocation.h"

int top_run(invocation_t *invocation);
