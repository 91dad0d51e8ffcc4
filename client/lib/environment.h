/* Which of the caller's variables travel. Others may hold secrets, so each list is closed. */
#pragma once

#include "common/arena.h"

/* NAME=VALUE up to a NULL, in the arena. */
char **environment_for_job(arena_t *arena);

/* A personal daemon outlives its starter, whose variables must not show in later jobs. */
char **environment_for_daemon(arena_t *arena);
