#include "jobmanager/core/tasks/held/held_copies.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/sources.h"
#include "jobmanager/core/tasks/held/consumers.h"
#include "jobmanager/core/tasks/held/held_rows.h"

#include <stdlib.h>

#define REVIEW_PAUSE (10 * MILLISECOND) /* each review goes through them all */
#define REVIEW_INTERVAL (100 * MILLISECOND)
#define DISCARD_INTERVAL SECOND
#define DEFERRAL SECOND
#define LONGEST_DEFERRAL (30 * SECOND)
#define CLOSING_MARGIN (5 * MINUTE)

/* Background copies at once, in the whole cluster. Small ones may be more, up to these bytes. */
#define BACKGROUND_COPIES 2
#define BACKGROUND_BYTES BULK_WINDOW

static bool worker_may_go(const core_t *core, const worker_t *worker)
{
    return worker->row.drained || worker->stopping || *worker->paused || worker->crowded ||
           (worker->closes_at && worker->closes_at < core->now.steady + CLOSING_MARGIN);
}

static bool dependants_have_ended(core_t *core, const job_t *job)
{
    for (size_t i = job->extras->dependants.count; i-- > 0;) {
        const job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant && !dependant->row.ended_at && !dependant->copying)
            return false;
    }
    return true;
}

static bool job_end_is_awaited(core_t *core, const job_t *job)
{
    return job->copying &&
           (core->now.steady >= job->extras->held.deferred_until + LONGEST_DEFERRAL ||
            !LIST_EMPTY(&job->waiters)) &&
           dependants_have_ended(core, job);
}

static bool copy_is_urgent(core_t *core, const held_t *held)
{
    return held->hurried || held_is_hidden(held) || !held_holder(core, held) ||
           worker_may_go(core, held_holder(core, held)) ||
           (!held->row.unwanted && job_end_is_awaited(core, held->job));
}

void copy_order_if_urgent(core_t *core, held_t *held)
{
    if (held->row.state == HELD_AT_WORKER && copy_is_urgent(core, held))
        held_order(core, held, PB__HOLD__ACTION__COPY);
}

void copies_defer(core_t *core, job_t *job)
{
    job_extras(job)->held.deferred_until = core->now.steady + DEFERRAL;
}

/* A temporary job's files wait for a dependant that is yet to be submitted. */
static void unwanted_discard(core_t *core, job_t *job)
{
    ranges_t used = tasks_in_use(core, job);

    for (held_t *held = held_from(job, 1); held; held = held_next(held)) {
        const held_row_t *row = &held->row;

        if (row->state == HELD_AT_WORKER && row->unwanted && !held->hurried &&
            (row->depended_on || row->stream == PB__STREAM__VALUE) &&
            !ranges_contain(&used, row->task))
            held_discard(core, held, HELD_ABSENT);
    }
    free(used.at);
}

static void consumers_review(core_t *core)
{
    ranges_t due = {0};
    held_t *held;

    TAILQ_FOREACH (held, &core->held.at_workers, in_uncopied) {
        held_row_t row = held->row;

        if (!row.depended_on && (row.depended_on = task_has_consumers(core, held->job, row.task)))
            held_record(core, row);
        if (row.unwanted && core->now.steady >= core->held.discard_at)
            ranges_add(&due, (uint32_t)row.job, (uint32_t)row.job);
    }
    for (size_t i = 0; i < due.count; i++)
        for (uint32_t id = due.at[i].first; id <= due.at[i].last; id++)
            unwanted_discard(core, job_find(core, id));
    if (due.count)
        core->held.discard_at = core->now.steady + DISCARD_INTERVAL;
    free(due.at);
}

/* Returns whether any copy is urgent. */
static bool urgent_order(core_t *core)
{
    bool any = false;
    held_t *held;

    TAILQ_FOREACH (held, &core->held.at_workers, in_uncopied) {
        if (copy_is_urgent(core, held)) {
            held_order(core, held, PB__HOLD__ACTION__COPY);
            any |= worker_find(core, held->row.worker)->peer != 0;
        } else if (held->ordered == PB__HOLD__ACTION__COPY) {
            held_order(core, held, PB__HOLD__ACTION__KEEP);
        }
    }
    return any;
}

static bool copy_may_go_on(core_t *core, const held_t *held, bool port_is_busy)
{
    bool begun = held->ordered == PB__HOLD__ACTION__COPY_IN_BACKGROUND;
    const worker_t *worker = worker_find(core, held->row.worker);

    if (held->row.unwanted || !worker->peer)
        return false;
    return core->now.steady >= held->made_at + LONGEST_DEFERRAL ||
           (!port_is_busy && !worker_is_transferring(core, worker) &&
            (begun || core->now.steady >= held->job->extras->held.deferred_until));
}

/* Oldest first. Returns whether any is still to be copied. */
static bool background_order(core_t *core, bool port_is_busy)
{
    uint64_t bytes = 0, count = 0;
    bool pending = false;
    held_t *held;

    TAILQ_FOREACH (held, &core->held.at_workers, in_uncopied) {
        pending |= !held->row.unwanted;
        if (held->ordered == PB__HOLD__ACTION__COPY)
            continue;

        bool goes = (count < BACKGROUND_COPIES || bytes + held->row.size <= BACKGROUND_BYTES) &&
                    copy_may_go_on(core, held, port_is_busy);

        held_order(core, held,
                   goes ? PB__HOLD__ACTION__COPY_IN_BACKGROUND : PB__HOLD__ACTION__KEEP);
        count += goes;
        bytes += goes ? held->row.size : 0;
    }
    return pending;
}

static void copies_review(core_t *core, alarm_t *alarm)
{
    consumers_review(core);

    bool pending = background_order(core, urgent_order(core));

    core->held.reviewed_at = core->now.steady;
    if (!TAILQ_EMPTY(&core->held.at_workers))
        alarm_set(core, alarm, core->now.steady + (pending ? REVIEW_INTERVAL : DISCARD_INTERVAL),
                  copies_review);
}

void copies_review_soon(core_t *core)
{
    alarm_t *alarm = &core->held.review;
    int64_t at = MAX(core->now.steady, core->held.reviewed_at + REVIEW_PAUSE);

    if (!TAILQ_EMPTY(&core->held.at_workers) && (!alarm->serial || alarm->at > at))
        alarm_set(core, alarm, at, copies_review);
}
