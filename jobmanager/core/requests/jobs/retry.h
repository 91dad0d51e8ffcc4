/* Runs a job's failed and cancelled tasks again. */
#pragma once

#include "jobmanager/core/state/outbox.h"

void retry_review(core_t *core, job_t *job);
void retry_begin(core_t *core, reply_to_t to, job_t *job);
void retry_end(core_t *core, job_t *job);
void retry_continue(core_t *core, const outgoing_t *outgoing);
