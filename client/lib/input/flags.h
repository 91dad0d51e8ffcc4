/* The flags of a command line, and what is said about one. */
#pragma once

#include "client/lib/connection/error.h"

/* The last value of that flag, or NULL. */
const char *flags_get(jm_flags_t flags, const char *name);

/* Sets each as a job option, but for the caller's `own`, which end with NULL. */
bool flags_apply(jm_flags_t flags, const char *const *own, jm_spec_t *spec);

/* Records an error with the cause "usage". Is false. */
#define usage_refuse(...)                                                                          \
    (fault_record(error_fault(), FAULT_INPUT, __VA_ARGS__), usage_mark(), fault_false())
void usage_mark(void);
