/* Who may do what with a job. */
#pragma once

#include "jobmanager/core/requests/request.h"

bool job_is_open_to(const job_t *job, const key_row_t *key);
bool worker_has_key(const worker_t *worker, const request_t *request);
bool worker_holds_job(const request_t *request, job_t *job);
access_t job_access(core_t *core, const request_t *request, job_t *job);

/* NULL after a refusal. */
job_t *job_for(core_t *core, const request_t *request, uint64_t id, access_t needed);

bool ticket_check(core_t *core, request_t *request);

bool file_ref_valid(const Pb__FileRef *file);

/* As for a Get of one of the job's blobs or streams, but for one worker and not all with its key.
 */
bool worker_may_fetch(const worker_t *worker, const job_t *job, bool blob);

/* Forbidden; but a task or worker should ask again while its lease may still come back as a claim.
 */
Pb__Refusal__Cause access_refusal(const core_t *core, const key_row_t *key);
