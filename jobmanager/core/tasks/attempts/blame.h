/* Whether a failure is the task's or its worker's. */
#pragma once

#include "jobmanager/core/state/state.h"

/* The failure is the task's own, so it uses a retry or ends the task. */
void failure_settle(core_t *core, job_t *job, span_row_t part);

void blame_on_pass(core_t *core, job_worker_t *job_worker, const span_row_t *part);
void blame_on_failure(core_t *core, job_worker_t *job_worker, span_row_t part,
                      const outcome_t *outcome);
void blame_on_member_failure(core_t *core, job_worker_t *job_worker, span_row_t part,
                             const outcome_t *outcome);
void blame_on_no_directory(core_t *core, job_worker_t *job_worker, const outcome_t *outcome);
void blame_on_end(core_t *core, job_t *job);
void blame_review(core_t *core, job_t *job);
void blame_close(core_t *core, job_t *job);
void blame_recover(core_t *core, job_t *job);
