/* Jobs that last only as long as their program: ephemeral ones, and those still being submitted. */
#pragma once

#include "jobmanager/core/requests/request.h"

/* Its owner, or an admin, has named the job. */
void client_on_request(core_t *core, job_t *job, const request_t *request);

void clients_on_disconnect(core_t *core, peer_t peer);
void clients_on_disk_full(core_t *core);
int64_t client_review_at(const core_t *core, const job_t *job);

/* When the job is to be destroyed, and when it should next be reviewed; or NEVER. */
int64_t client_expires_at(const core_t *core, const job_t *job);

/* Suspends a job whose program has gone silent. */
void client_review(core_t *core, job_t *job);
