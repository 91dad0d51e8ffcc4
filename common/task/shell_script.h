/* Turns the placeholders of a --shell script into references to variables, quoted to suit where
 * each stands. No value ever becomes text of a script that a worker runs. */
#pragma once

#include "common/task/placeholders.h"

/* Term N is read from the variable with this name and then N. */
#define SHELL_VALUE_PREFIX "JM_VALUE_"

enum {
    SHELL_BASH = 1,     /* the script may have $'...' */
    SHELL_READABLE = 2, /* for people: values are written out, quoted, where that is simple */
};

/* Adds NAME=VALUE to `variables` for each term that the script then refers to. */
char *shell_script_bind(arena_t *arena, const char *script, const placeholders_t *placeholders,
                        unsigned flags, words_t *variables);
