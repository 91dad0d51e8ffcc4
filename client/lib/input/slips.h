/* Braces that would not mean what their writer seems to expect, here or from GNU parallel. */
#pragma once

#include "client/lib/input/braces.h"
#include "client/lib/input/flags.h"

typedef struct {
    jm_flags_t flags;
    const jm_hooks_t *hooks;
    arena_t *arena;
    char **texts; /* where placeholders count: the command's words, and the values of --env */
    size_t count;
    braces_t braces;
} slips_t;

/* For the command that is the line's first `length` words. */
slips_t slips_begin(const jm_command_line_t *line, size_t length, const jm_hooks_t *hooks,
                    arena_t *arena);

/* Whether tasks get values with these names, by a placeholder or as $JM_ITEM. */
bool slips_uses_values(const slips_t *self, const char *const *names, size_t count);

/* Names the slips, or refuses them, for a job with these values. */
bool slips_check(const slips_t *self, const char *const *names, size_t count);

/* For a job whose items are typed or read from files, which GNU parallel would append. */
bool slips_check_items_used(const slips_t *self, const char *const *names, size_t count,
                            bool must_be);
