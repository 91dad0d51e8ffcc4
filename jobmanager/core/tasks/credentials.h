/* The keys and tickets of running tasks. */
#pragma once

#include "jobmanager/core/state/state.h"

curve_key_t ticket_secret(const core_t *core, const job_t *job, uint32_t worker);
curve_key_t roster_secret(const core_t *core, const job_t *job, uint32_t attempt);
uint32_t attempt_holder(job_t *job, uint32_t task, uint32_t attempt);
void task_key_ensure(core_t *core, user_t *user);
void credentials_add(core_t *core, const job_t *job, const worker_t *worker, Pb__Assign *assign);
