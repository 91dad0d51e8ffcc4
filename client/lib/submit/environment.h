/* Which of the caller's variables travel. Others may hold secrets, so each list is closed. */
#pragma once

#include "client/lib/submit/draft.h"

/* NAME=VALUE up to a NULL, in the arena. */
char **environment_for_job(arena_t *arena);

/* The caller's umask and stack limit, or NULL if the system does not tell them. */
Pb__ProcessSettings *environment_settings(arena_t *arena);

/* Adds a notice for each $NAME in a script or argument that has a value here and would have none in
 * a task. */
void environment_name_missing(draft_t *draft, const char *text);

/* The option "env": NAME, or NAME=VALUE. */
bool environment_add(draft_t *draft, const char *value);
