/* The state after a restart. */
#pragma once

#include "jobmanager/core/state/state.h"

void recovery_apply(core_t *core, const record_t *record);
char *broken_job_text(core_t *core, const job_t *job);
void recovery_check(core_t *core, job_t *job);
void recovery_store_again(core_t *core);
