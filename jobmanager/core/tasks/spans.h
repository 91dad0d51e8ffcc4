/* How tasks move and end. `part` is some of one span, with that span's other fields. */
#pragma once

#include "jobmanager/core/state/state.h"

span_row_t span_part(const span_t *span, uint32_t first, uint32_t last);

/* The next tasks within that range that lie in one span. Moves the range on, past them. */
bool span_next_part(job_t *job, range_t *within, span_row_t *part);

void span_put(core_t *core, job_t *job, span_row_t part);
void unsuccessful_record(core_t *core, job_t *job, range_t range, bool skipped);
void tasks_resize(core_t *core, job_t *job, uint32_t last);
void tasks_succeed(core_t *core, job_t *job, span_row_t part);
void tasks_fail(core_t *core, job_t *job, span_row_t part);
void tasks_cancel(core_t *core, job_t *job, span_row_t part);
void tasks_skip(core_t *core, job_t *job, span_row_t part);
void tasks_requeue(core_t *core, job_t *job, span_row_t part);
void tasks_block(core_t *core, job_t *job, span_row_t part);
void tasks_return(core_t *core, job_t *job, span_row_t part);
bool lease_find(job_t *job, const worker_t *worker, uint32_t attempt, range_t *within,
                span_row_t *part);
void lease_tell_cancel(core_t *core, const span_row_t *part);
void cursor_advance(core_t *core, job_t *job, uint32_t last, span_state_t state);
void tasks_cancel_range(core_t *core, job_t *job, range_t range, bool leased_too, ranges_t *ended);
void lease_recall(core_t *core, job_t *job, span_row_t part);
