/* --notify: a job of one task, which waits for the end of another. */
#pragma once

#include "client/cli/call.h"

/* NULL without the flag. */
jm_spec_t *notifier_read(const call_t *call);

/* Frees the spec. */
void notifier_submit(call_t *call, jm_spec_t *spec, jm_job_t job);
