/* jm top. */
#pragma once

#include "client/cli/call.h"

int top_run(call_t *call);
