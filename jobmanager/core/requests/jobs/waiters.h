/* Requests that wait for a job to move. */
#pragma once

#include "jobmanager/core/requests/request.h"

bool waiter_add(core_t *core, const request_t *request, job_t *job, uint64_t wait);
void waiters_wake(core_t *core, job_t *job);
void waiters_refuse(core_t *core, job_t *job, const user_t *only, Pb__Refusal__Cause cause,
                    const char *why);
