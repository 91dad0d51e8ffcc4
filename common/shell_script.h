/* Turns the placeholders of a --shell script into references to variables, quoted to suit where
 * each stands. No value ever becomes script text. */
#pragma once

#include "common/placeholders.h"

/* Placeholder N is read from the variable with this name and then N. */
#define SHELL_VALUE_PREFIX "JM_VALUE_"

/* Sets used[N] for each placeholder that the script refers to. */
char *shell_script_bind(arena_t *arena, const char *script, const placeholders_t *placeholders,
                        bool *used);
