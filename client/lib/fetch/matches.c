#include "client/lib/fetch/matches.h"

#include <string.h>

#define NAMED_LIMIT 5

matches_t matches_new(arena_t *arena, patterns_t patterns)
{
    size_t size = patterns.count * sizeof(bool);

    return (matches_t){patterns,
                       .matched = size ? memset(arena_alloc(arena, size), 0, size) : NULL};
}

bool matches_note(matches_t *self, const char *path, bool is_folder)
{
    if (!patterns_choose(self->patterns, path, is_folder))
        return false;
    for (size_t i = 0; i < self->patterns.count; i++)
        self->matched[i] =
            self->matched[i] || pattern_covers(&self->patterns.at[i], path, is_folder);
    self->any = true;
    return true;
}

const char *matches_missing(const matches_t *self, arena_t *arena)
{
    const char *text = NULL;
    size_t count = 0;

    for (size_t i = 0; i < self->patterns.count; i++)
        if (!self->matched[i] && !self->patterns.at[i].negated && count++ < NAMED_LIMIT)
            text = arena_format(arena, "%s%s'%s'", text ?: "", text ? ", " : "",
                                self->patterns.at[i].text);
    return count > NAMED_LIMIT ? arena_format(arena, "%s and %zu more", text, count - NAMED_LIMIT)
                               : text;
}
