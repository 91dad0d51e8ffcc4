/* What becomes of tasks and jobs: how they move, end and wait for each other. */
#pragma once

#include "jobmanager/core/requests.h"

/* spans.c: `part` is some of one span, with that span's other fields */
void span_put(core_t *core, job_t *job, span_row_t part);
void tasks_resize(core_t *core, job_t *job, uint32_t last);
void tasks_succeed(core_t *core, job_t *job, span_row_t part);
void tasks_fail(core_t *core, job_t *job, span_row_t part);
void tasks_cancel(core_t *core, job_t *job, span_row_t part);
void tasks_requeue(core_t *core, job_t *job, span_row_t part);
void tasks_skip(core_t *core, job_t *job, span_row_t part);
void setback_record(core_t *core, job_t *job, range_t range, bool skipped);
void cursor_advance(core_t *core, job_t *job, uint32_t last, span_state_t state);
void tasks_return(core_t *core, job_t *job, span_row_t part);
void tasks_cancel_range(core_t *core, job_t *job, range_t range, bool leased_too, ranges_t *ended);
span_row_t span_part(const span_t *span, uint32_t first, uint32_t last);
bool lease_find(job_t *job, const worker_t *worker, uint32_t attempt, range_t *within,
                span_row_t *part);
void lease_tell_cancel(core_t *core, const span_row_t *part);

/* attempts.c */
void attempts_on_outcomes(core_t *core, worker_t *worker, const Pb__Outcomes *outcomes);
void attempts_on_returned(core_t *core, worker_t *worker, const Pb__Holding *returned);
void outcomes_make_up(core_t *core, const job_t *job, uint32_t worker, outcome_t outcome,
                      uint32_t last);
void attempts_lose(core_t *core, worker_t *worker, bool may_have_started, const char *why);

/* verdicts.c */
void verdict_on_pass(core_t *core, job_worker_t *job_worker, const span_row_t *part);
void verdict_on_failure(core_t *core, job_worker_t *job_worker, span_row_t part,
                        const outcome_t *outcome);
void verdict_on_no_directory(core_t *core, job_worker_t *job_worker);
void verdict_on_member_failure(core_t *core, job_worker_t *job_worker, span_row_t part,
                               const outcome_t *outcome);
void verdicts_review(core_t *core, job_t *job);
void verdicts_close(core_t *core, job_t *job);
void verdicts_on_end(core_t *core, job_t *job);
void verdicts_recover(core_t *core, job_t *job);
bool job_worker_is_witness(const job_worker_t *job_worker);

/* jobs.c */
void jobs_settle(core_t *core);
void job_stop(core_t *core, job_t *job, stop_t why);
void job_destroy(core_t *core, job_t *job);

/* dependencies.c */
bool dependencies_check(core_t *core, const request_t *request, const Pb__JobOptions *options,
                        uint32_t count);
bool parents_check(const Pb__Parents *parents, uint32_t first, size_t count, fault_t *fault);
void dependencies_on_tasks(core_t *core, job_t *job, uint32_t first, const Pb__Parents *parents);
void dependencies_review(core_t *core, job_t *job);
void dependants_wake(core_t *core, const job_t *job);
void dependencies_tell(core_t *core, job_t *job);
job_t *dependant_unended(core_t *core, const job_t *job);
void fed_job_release(core_t *core, const job_t *feeder);
void skipped_reopen(core_t *core, job_t *job);
