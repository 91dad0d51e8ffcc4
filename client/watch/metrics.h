/* jm metrics. */
#pragma once

#include "client/cli/call.h"

int metrics_run(call_t *call);
