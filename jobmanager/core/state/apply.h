/* The one function that changes the lasting state, and the marks that it leaves on jobs. */
#pragma once

#include "jobmanager/core/state/state.h"

job_worker_t *job_worker_get(job_t *job, worker_t *worker);
void job_worker_free(job_worker_t *job_worker);
void job_worker_review_later(job_worker_t *job_worker);
void job_touch(core_t *core, job_t *job);
bool job_may_run(const job_t *job); /* whether it may start tasks, if it has any */
void job_changed(core_t *core, job_t *job);
void job_alarm_free(core_t *core, job_t *job);
void state_apply(core_t *core, const record_t *record);
void state_free(core_t *core);
