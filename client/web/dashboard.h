/* jm dashboard. */
#pragma once

#include "client/cli/call.h"

int dashboard_run(call_t *call);
