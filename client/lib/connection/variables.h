/* Chooses among this process's variables by a list, which ends with NULL. In a list, what ends with
 * = is a whole name, and the rest are beginnings. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>

bool variables_include(const char *entry, const char *const *list);

/* NAME=VALUE up to a NULL, in the arena. */
char **variables_select(arena_t *arena, const char *const *list);

/* A personal daemon outlives its starter, whose variables must not show in later jobs. */
char **variables_for_daemon(arena_t *arena);
