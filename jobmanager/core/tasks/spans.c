/* The ways that tasks move between spans and out of them. Each takes `part`: tasks that now lie in
 * one span. Any of these may free that span, so callers hold rows and never pointers. */
#include "jobmanager/core/tasks/spans.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/homes.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/checkpoint_rows.h"
#include "jobmanager/core/tasks/held/held_rows.h"

static void span_record(core_t *core, record_kind_t kind, span_row_t row)
{
    core_record(core, (record_t){.kind = kind, .span = row});
}

span_row_t span_part(const span_t *span, uint32_t first, uint32_t last)
{
    span_row_t part = span->row;

    part.first = MAX(first, part.first);
    part.last = MIN(last, part.last);
    return part;
}

bool span_next_part(job_t *job, range_t *within, span_row_t *part)
{
    const span_t *span = within->first <= within->last ? span_from(job, within->first) : NULL;

    if (!span || span->row.first > within->last)
        return false;
    *part = span_part(span, within->first, within->last);
    within->first = part->last + 1;
    return true;
}

/* Makes what lies before and after `part` into spans of their own. True if the old span's row
 * remains to be overwritten or removed. */
static bool span_cut_around(core_t *core, job_t *job, const span_row_t *part)
{
    span_row_t before = span_holding(job, part->first)->row;
    span_row_t after = before;

    before.last = part->first - 1;
    after.first = part->last + 1;
    if (after.first <= after.last)
        span_record(core, RECORD_SPAN, after);
    if (before.first <= before.last)
        span_record(core, RECORD_SPAN, before);
    return after.first > after.last;
}

void span_put(core_t *core, job_t *job, span_row_t part)
{
    span_cut_around(core, job, &part);
    span_record(core, RECORD_SPAN, part);
}

static void span_remove(core_t *core, job_t *job, const span_row_t *part)
{
    if (span_cut_around(core, job, part))
        span_record(core, RECORD_SPAN_GONE, *part);
}

/* The record holds the whole run that these tasks join, so the store keeps one row for it. */
void unsuccessful_record(core_t *core, job_t *job, range_t range, bool skipped)
{
    const ranges_t *set = skipped ? &job->extras->skipped : &job->extras->failed_or_cancelled;
    const range_t *before = ranges_from(set, range.first - 1);
    const range_t *after = ranges_from(set, range.last + 1);

    recent_forget(core, job, range);
    if (before && before->first < range.first)
        range.first = before->first;
    if (after && after->first == range.last + 1)
        range.last = after->last;
    core_record(core, (record_t){.kind = RECORD_UNSUCCESSFUL,
                                 .tasks = {job->row.id, range.first, range.last, skipped}});
}

static void tasks_end(core_t *core, job_t *job, const span_row_t *part, job_row_t counted)
{
    span_remove(core, job, part);
    job_record(core, job, counted);
    if (job->extras->homes)
        homes_forget(job, (range_t){part->first, part->last});
    if (job->extras->dependants.count || job->blocked)
        ranges_add(&job_extras(job)->just_ended, part->first, part->last);
}

/* Makes `last` its last task. Any after that must be waiting, and are forgotten. */
void tasks_resize(core_t *core, job_t *job, uint32_t last)
{
    job_row_t row = job->row;

    for (const span_t *span; (span = span_from(job, last + 1));) {
        span_row_t part = span_part(span, last + 1, row.total);

        span_remove(core, job, &part);
    }
    row.total = last;
    row.cursor = MIN(row.cursor, last + 1);
    job_record(core, job, row);
}

void tasks_succeed(core_t *core, job_t *job, span_row_t part)
{
    job_row_t row = job->row;

    row.succeeded += span_size(&part);
    job->highest_success = MAX(job->highest_success, part.attempt);
    if (job->options->checkpoints)
        checkpoints_drop(core, job, (range_t){part.first, part.last});
    tasks_end(core, job, &part, row);
}

static void tasks_end_unsuccessfully(core_t *core, job_t *job, const span_row_t *part,
                                     job_row_t counted, record_kind_t how)
{
    if (task_is_remade(job, part->first))
        held_fail(core, job, *part, "could not be made again");
    tasks_end(core, job, part, counted);
    core_record(core,
                (record_t){.kind = how, .tasks = {part->job, part->first, part->last, false}});
    unsuccessful_record(core, job, (range_t){part->first, part->last}, false);
}

void tasks_fail(core_t *core, job_t *job, span_row_t part)
{
    job_row_t row = job->row;

    row.failed += span_size(&part);
    tasks_end_unsuccessfully(core, job, &part, row, RECORD_FAILED);
}

void tasks_cancel(core_t *core, job_t *job, span_row_t part)
{
    job_row_t row = job->row;

    row.cancelled += span_size(&part);
    tasks_end_unsuccessfully(core, job, &part, row, RECORD_CANCELLED);
}

void tasks_skip(core_t *core, job_t *job, span_row_t part)
{
    job_row_t row = job->row;

    row.skipped += span_size(&part);
    tasks_end(core, job, &part, row);
    unsuccessful_record(core, job, (range_t){part.first, part.last}, true);
}

void tasks_requeue(core_t *core, job_t *job, span_row_t part)
{
    if (part.state == SPAN_CANCELLING) {
        tasks_cancel(core, job, part);
        return;
    }
    part.state = SPAN_WAITING;
    part.gpus = part.card_parts = 0;
    part.extra = false;
    for (span_row_t run; part.first <= part.last; part.first = run.last + 1) {
        run = part;
        homes_queue(core, job, &run);
        span_put(core, job, run);
    }
}

/* They wait for their inputs again, and keep what their attempts so far have cost and shown. */
void tasks_block(core_t *core, job_t *job, span_row_t part)
{
    span_put(core, job,
             (span_row_t){part.job, part.first, part.last, SPAN_BLOCKED, part.attempt,
                          .failures = part.failures, .losses = part.losses,
                          .raised_memory = part.raised_memory});
}

/* They never started, so nothing is held against their worker. */
void tasks_return(core_t *core, job_t *job, span_row_t part)
{
    part.worker = 0;
    tasks_requeue(core, job, part);
}

/* The next tasks within that range which this worker holds on that attempt. Moves the range on. */
bool lease_find(job_t *job, const worker_t *worker, uint32_t attempt, range_t *within,
                span_row_t *part)
{
    for (span_t *span = span_from(job, within->first);
         within->first <= within->last && span && span->row.first <= within->last;
         span = RB_NEXT(span_tree, &job->spans, span)) {
        if (span_is_leased(&span->row) && span->row.worker == worker->row.id &&
            span->row.attempt == attempt) {
            *part = span_part(span, within->first, within->last);
            within->first = part->last + 1;
            return true;
        }
    }
    return false;
}

void lease_tell_cancel(core_t *core, const span_row_t *part)
{
    worker_t *worker = worker_find(core, part->worker);

    if (!worker->peer)
        return; /* it is told when it is adopted */

    Pb__Cancel *cancel = outbox_tell(core, worker, PB__MESSAGE__BODY_CANCEL)->message->cancel;

    cancel->job = part->job;
    cancel->first = part->first;
    cancel->count = span_size(part);
}

/* Brings the tasks up to `last` under the cursor, so that they can be treated like any others. */
void cursor_advance(core_t *core, job_t *job, uint32_t last, span_state_t state)
{
    job_row_t row = job->row;

    if (last < row.cursor)
        return;
    span_record(core, RECORD_SPAN, (span_row_t){row.id, row.cursor, last, state, .attempt = 1});
    row.cursor = last + 1;
    job_record(core, job, row);
}

void tasks_cancel_range(core_t *core, job_t *job, range_t range, bool leased_too, ranges_t *ended)
{
    span_row_t part;

    range.last = MIN(range.last, job->row.total);
    if (range.first > range.last)
        return;
    cursor_advance(core, job, range.last, SPAN_WAITING);
    while (span_next_part(job, &range, &part)) {
        if (part.state == SPAN_GATHERED && job->row.stop) {
            tasks_succeed(core, job, part);
        } else if (!span_is_leased(&part)) {
            tasks_cancel(core, job, part);
            if (ended)
                ranges_add(ended, part.first, part.last);
        } else if (leased_too && part.state != SPAN_CANCELLING) {
            part.state = SPAN_CANCELLING;
            span_put(core, job, part);
            lease_tell_cancel(core, &part);
        }
    }
}

void lease_recall(core_t *core, job_t *job, span_row_t part)
{
    part.state = SPAN_RECALLED;
    span_put(core, job, part);
    lease_tell_cancel(core, &part);
}
