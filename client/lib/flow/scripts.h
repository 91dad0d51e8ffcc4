/* Decompose-compute-reduce from three shell scripts. */
#pragma once

#include "client/lib/input/flags.h"

/* Whether there are all three scripts, and flags that can go with them. */
bool scripts_check(const jm_t *jm, jm_flags_t flags);

/* Sets those of the flags that are job options. */
bool scripts_options_set(jm_flags_t flags, jm_spec_t *spec);

bool scripts_submit(jm_t *jm, const jm_scripts_t *scripts, jm_dcr_jobs_t *jobs);

/* The flags that are no job options, up to a NULL. */
extern const char *const SCRIPTS_FLAGS[];
