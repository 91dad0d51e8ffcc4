/* Another program that jm cannot do without. */
#pragma once

#include "common/base/tool.h"

/* Gives its status. If it cannot be started, this program ends. */
int tool_run(arena_t *arena, tool_t *tool);
