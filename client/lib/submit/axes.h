/* The text of --array and --grid, as axes in the arena. NULL on an error. */
#pragma once

#include "common/base/wire.h"

/* "1-100", "0-90:10", "1,5,7-9", "001-100" */
Pb__Axis *axis_from_array(arena_t *arena, const char *text);

/* "NAME=A,B,C", where a value may be a range as above. */
Pb__Axis *axis_from_grid(arena_t *arena, const char *text);

bool placeholder_name_check(const char *name);
