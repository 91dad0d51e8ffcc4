/* What workers and clients say of held results. */
#pragma once

#include "jobmanager/core/state/held.h"

typedef enum {
    SUCCESS_STANDS,
    SUCCESS_RESTORES, /* it has made what was lost, so the task keeps the outcome that it had */
    SUCCESS_REFUSED,  /* it differs from what was lost, and the task is to fail */
} success_t;

/* For Assign.holdable. */
uint32_t held_streams_allowed(const core_t *core, const job_t *job, range_t tasks);

/* Before the task, which `lease` is, ends. If it had a result before, others may be put back. */
success_t held_on_success(core_t *core, job_t *job, const span_row_t *lease,
                          const outcome_t *outcome, const Pb__Report *report);

bool held_report_valid(const Pb__Report *report);

/* After its outcomes; after the Welcome. */
void held_on_report(core_t *core, worker_t *worker, const Pb__Report *report);
void held_on_hello(core_t *core, worker_t *worker, const Pb__Hello *hello);

/* Before these tasks are cancelled. One that counts as running for a long copy runs no more. */
void held_on_cancel(core_t *core, job_t *job, range_t tasks);

void held_on_freed(core_t *core, job_t *job, const ranges_t *tasks);
void held_on_destroy(core_t *core, job_t *job);
