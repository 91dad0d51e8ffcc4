/* What becomes of tasks that run together. */
#pragma once

#include "jobmanager/core/state/state.h"

void together_on_pass(core_t *core, job_t *job, span_row_t part);

/* A member's worker has gone, or has evicted it. */
void together_on_loss(core_t *core, job_t *job);
void together_review(core_t *core, job_t *job);
