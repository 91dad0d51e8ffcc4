/* The one table of job options, behind flags, profile defaults and every language. */
#pragma once

#include "client/lib/jm.h"
#include "client/lib/submit/draft.h"

/* NULL on an error, which suggests the nearest name. */
const jm_option_t *option_find(const char *name);

bool option_apply(const jm_option_t *option, draft_t *draft, const char *value);

/* `axis` may be NULL, after an error. */
bool option_add_axis(draft_t *draft, Pb__Axis *axis);

/* False, with an error, for one that makes no sense for every job. */
bool option_check_as_default(const jm_option_t *option);

/* Whether a job that has been submitted can be given an option. */
typedef enum {
    CHANGES_NEVER,
    CHANGES_FREELY,
    CHANGES_ORIGIN, /* also freely; from here on they are noted, for a refresh to apply again */
    CHANGES_WITH_REFRESH, /* it chooses the files or the software */
} change_t;

change_t option_change(const jm_option_t *option);
