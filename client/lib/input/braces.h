/* What a command has in braces: the placeholders that its writer may have meant. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>

typedef struct {
    char **names;
    size_t count;
} braces_t;

/* Each name once, in the arena, with NAME for {NAME.} and its kin. Leaves out a shell's ${NAME}. */
braces_t braces_find(arena_t *arena, char *const *arguments, size_t count);

/* The command's spelling of `name`, in the same letter case if it has that; else NULL. */
const char *braces_match(const braces_t *braces, const char *name);

/* Whether it reads as a name, and not as JSON, a pattern or a piece of a program. */
bool braces_is_word(const char *name);
