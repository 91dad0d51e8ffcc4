/* Braces that would not mean what their writer seems to expect, here or from GNU parallel. */
#pragma once

#include "client/cli/call.h"
#include "client/cli/input/braces.h"

typedef struct {
    call_t *call;
    char **texts; /* where placeholders count: the command's words, and the values of --env */
    size_t count;
    braces_t braces;
} slips_t;

/* For the command that is the call's first `length` operands. */
slips_t slips_begin(call_t *call, size_t length);

/* Whether tasks get values with these names, by a placeholder or as $JM_ITEM. */
bool slips_uses_values(const slips_t *self, const char *const *names, size_t count);

/* Names the slips, or refuses them, for a job with these values. */
void slips_check(const slips_t *self, const char *const *names, size_t count);

/* For a job whose items are typed or read from files, which GNU parallel would append. */
void slips_check_items_used(const slips_t *self, const char *const *names, size_t count,
                            bool must_be);
