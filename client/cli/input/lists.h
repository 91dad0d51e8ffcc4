/* Tasks from lists, in GNU parallel's notation: ::: ITEM..., :::: FILE..., and each with a +. */
#pragma once

#include "client/cli/call.h"

bool lists_is_mark(const char *word);

/* `words` begin with a mark. Gives the number of lists. */
size_t lists_add(call_t *call, jm_spec_t *spec, char *const *words, size_t count);

/* The one list of --each-line, which has no empty items. */
void lists_add_lines(jm_spec_t *spec, const char *path);

/* The names of that many lists' placeholders, in the arena. */
const char **lists_names(arena_t *arena, size_t count);
