/* jm dashboard. */
#pragma once

#include "client/cli/invocation.h"

int dashboard_run(invocation_t *invocation);
