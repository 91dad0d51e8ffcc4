/* jm metrics. */
#pragma once

#include "client/cli/invocation.h"

int metrics_run(invocation_t *invocation);
