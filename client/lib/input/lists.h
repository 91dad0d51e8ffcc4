/* Tasks from lists, in GNU parallel's notation: ::: ITEM..., :::: FILE..., and each with a +. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/arena.h"

bool lists_is_mark(const char *word);

/* `words` begin with a mark. Gives the number of lists, or 0 on an error. */
size_t lists_add(jm_spec_t *spec, const char *const *words, size_t count, const jm_hooks_t *hooks);

/* The one list of --each-line, which has no empty items. */
bool lists_add_lines(jm_spec_t *spec, const char *path, const jm_hooks_t *hooks);

/* The names of that many lists' placeholders, in the arena. */
const char **lists_names(arena_t *arena, size_t count);
