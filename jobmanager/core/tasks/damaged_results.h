/* Results that the store lost or found bad. */
#pragma once

#include "jobmanager/core/state/state.h"

char *damaged_result_text(core_t *core, const job_t *job, uint32_t task);
void damage_failure_record(core_t *core, const job_t *job, uint32_t task, uint32_t attempt,
                           const char *why);

/* The next retry runs that task again. */
void damaged_file_note(job_t *job, uint32_t task, uint32_t attempt);

void results_discard(core_t *core, job_t *job, const outgoing_t *outgoing);
