/* Remembers for a while which attempts were lost, so that what has come of their output is kept. */
#pragma once

#include "jobmanager/core/state/state.h"

void lost_attempts_note(core_t *core, job_t *job, const span_row_t *part);
bool attempt_was_lost(const job_t *job, uint32_t task, uint32_t attempt);
