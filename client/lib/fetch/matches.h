/* Which patterns have matched a result file, so that the user hears of those that match none. */
#pragma once

#include "common/files/patterns.h"

typedef struct {
    patterns_t patterns;
    bool *matched; /* for each */
    bool any;      /* the patterns together have chosen something */
} matches_t;

matches_t matches_new(arena_t *arena, patterns_t patterns);

/* Gives whether the patterns choose it. */
bool matches_note(matches_t *self, const char *path, bool is_folder);

/* Those that are no negation and have matched nothing, quoted; NULL if there are none. */
const char *matches_missing(const matches_t *self, arena_t *arena);
