/* Why tasks wait. */
#pragma once

#include "jobmanager/core/state/state.h"

char *explain_stall(core_t *core, job_t *job); /* "" unless none of the job's tasks can start */
char *explain_span(core_t *core, const span_row_t *span);
void explain_job(core_t *core, job_t *job, Pb__JobInfo *info);
