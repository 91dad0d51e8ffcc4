/* What each user has used. */
#pragma once

#include "jobmanager/core/state/state.h"

void usage_decay(const core_t *core, usage_row_t *usage_now);
double usage_score(core_t *core, user_t *user);
void usage_add(core_t *core, const job_t *job, const span_row_t *lease, const outcome_t *outcome);
void flush_later(core_t *core);
void usage_flush(core_t *core);
