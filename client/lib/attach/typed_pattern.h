/* Patterns as people give them to an option or a command. */
#pragma once

#include "client/lib/submit/draft.h"

/* Checks one, and adds a copy to the list. An absolute path into the current directory, as from
 * "$PWD/out", comes to count from there. */
bool typed_pattern_add(arena_t *arena, texts_t *list, const char *text);

/* If the pattern is an absolute path into `folder`, the same counted from there; else NULL. */
char *typed_pattern_within(arena_t *arena, const char *folder, const char *text);
