/* --notify: a job of one task, which waits for the end of another. */
#pragma once

#include "client/cli/invocation.h"

/* NULL without the flag. */
jm_spec_t *notifier_read(const invocation_t *invocation);

/* Frees the spec. */
void notifier_submit(invocation_t *invocation, jm_spec_t *spec, jm_job_t job);
