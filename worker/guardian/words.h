/* Builds a program's arguments or variables. */
#pragma once

#include "common/task/placeholders.h"

/* Up to a NULL. The texts are not copied. */
void words_add(words_t *self, const char *const *more);

/* Moves the list into the arena, with a NULL at its end. */
char **words_finish(words_t *self, arena_t *arena);
