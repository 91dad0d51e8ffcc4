/* Patterns that choose files, in the syntax of gitignore. No I/O. Paths are relative, and may begin
 * with "..". */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"

typedef struct {
    const char *text;
    const char **parts; /* one for each name; NULL stands for any number of names */
    size_t count;
    bool negated, folders_only;
    bool anchored; /* otherwise it has one part, for a path's last name */
} pattern_t;

typedef struct {
    const pattern_t *at;
    size_t count;
} patterns_t;

bool pattern_parse(arena_t *arena, const char *text, pattern_t *pattern, fault_t *fault);
bool patterns_parse(arena_t *arena, const char *const *texts, size_t count, patterns_t *patterns,
                    fault_t *fault);

/* Whether it names that very path, negated or not. */
bool pattern_matches(const pattern_t *self, const char *path, bool is_folder);

/* The same for the path or any folder that it is in. */
bool pattern_covers(const pattern_t *self, const char *path, bool is_folder);

/* The last pattern that covers the path decides. If none does, it is chosen only by a list that is
 * empty or begins with a negation. */
bool patterns_choose(patterns_t self, const char *path, bool is_folder);
