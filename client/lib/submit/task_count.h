/* How many tasks a job has, before it is sent. */
#pragma once

#include "client/lib/submit/spec.h"

/* Of the draft as it is so far. */
bool spec_task_count(const jm_spec_t *spec, draft_t *draft, uint32_t *count);
