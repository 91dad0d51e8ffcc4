/* Control changes one job, and QueueControl the whole queue. */
#include "jobmanager/core/requests/jobs/control.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/jobs/job_info.h"
#include "jobmanager/core/requests/jobs/lifecycle.h"
#include "jobmanager/core/requests/jobs/retry.h"
#include "jobmanager/core/requests/jobs/revise.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/dependencies.h"
#include "jobmanager/core/tasks/early/claims.h"
#include "jobmanager/core/tasks/held/freed_values.h"
#include "jobmanager/core/tasks/held/held_reports.h"
#include "jobmanager/core/tasks/job_stop.h"
#include "jobmanager/core/tasks/spans.h"

#include <stdlib.h>

static void job_set_rank(core_t *core, job_t *job, uint64_t rank)
{
    job_row_t row = job->row;

    row.rank = rank;
    job_record(core, job, row);
}

/* The nearest job ahead or behind that has not ended. */
static job_t *job_neighbour(job_t *job, bool ahead)
{
    do
        job = ahead ? RB_PREV(job_ranks, NULL, job) : RB_NEXT(job_ranks, NULL, job);
    while (job && (job->row.ended_at || job->row.staged || job->options->is_template));
    return job;
}

static void job_swap(core_t *core, job_t *job, job_t *other)
{
    uint64_t rank = job->row.rank;

    job_set_rank(core, job, other->row.rank);
    job_set_rank(core, other, rank);
}

/* Passing a job delays it, so a user may pass only their own. */
static bool job_promote(core_t *core, const request_t *request, job_t *job, bool to_front)
{
    job_t *ahead = job_neighbour(job, true);

    for (job_t *passed = ahead; passed; passed = to_front ? job_neighbour(passed, true) : NULL) {
        if (!job_is_open_to(passed, request->key)) {
            outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FORBIDDEN,
                          "job %lu of %s is ahead: only an admin may move a job past another "
                          "user's",
                          passed->row.id, user_find(core, passed->owner)->row.name);
            return false;
        }
    }
    if (ahead && to_front)
        job_set_rank(core, job, RB_MIN(job_ranks, &core->queue)->row.rank - 1);
    else if (ahead)
        job_swap(core, job, ahead);
    return true;
}

static void job_demote(core_t *core, job_t *job, bool to_back)
{
    job_t *behind = job_neighbour(job, false);

    if (behind && to_back)
        job_set_rank(core, job, RB_MAX(job_ranks, &core->queue)->row.rank + 1);
    else if (behind)
        job_swap(core, job, behind);
}

static void on_move(core_t *core, const request_t *request, job_t *job, Pb__Control__Action action)
{
    if (action == PB__CONTROL__ACTION__DEMOTE || action == PB__CONTROL__ACTION__TO_BACK)
        job_demote(core, job, action == PB__CONTROL__ACTION__TO_BACK);
    else if (!job_promote(core, request, job, action == PB__CONTROL__ACTION__TO_FRONT))
        return;

    job_row_t row = job->row;

    row.last_request = request->message->request;
    job_record(core, job, row);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_ORDER});
    job_info_reply(core, reply_to(request), job);
}

static void on_hold(core_t *core, const request_t *request, job_t *job, bool held)
{
    job_row_t row = job->row;

    row.held = held;
    job_record(core, job, row);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_ORDER});
    job_info_reply(core, reply_to(request), job);
}

static void on_cancel(core_t *core, const request_t *request, job_t *job, bool leased_too)
{
    const Pb__Ranges *wanted = request->message->control->tasks;
    ranges_t tasks;
    ranges_t ended = {0};

    if (!tasks_read(core, request, wanted, &tasks))
        return;
    if (!wanted && leased_too) {
        held_on_cancel(core, job, (range_t){1, job->row.total});
        job_stop(core, job, STOP_CANCELLED);
        tasks_cancel_range(core, job, (range_t){1, job->row.total}, true,
                           NULL); /* if it had stopped */
    }
    for (size_t i = 0; i < tasks.count; i++) {
        if (leased_too)
            held_on_cancel(core, job, tasks.at[i]);
        tasks_cancel_range(core, job, tasks.at[i], leased_too, &ended);
    }
    jobs_settle(core);

    Pb__Ranges view = ranges_view(&ended);

    job_info_reply(core, reply_to(request), job)->message->job->affected =
        wire_copy(outbox_arena(core), &view);
    free(ended.at);
}

static void on_delivered(core_t *core, const request_t *request, job_t *job)
{
    job_row_t row = job->row;

    row.delivered_at = row.ended_at ? core->now.wall : 0;
    job_record(core, job, row);

    /* Its client has all that it wanted, and a crash would only keep the job longer. */
    outbox_send_early(core, job_info_reply(core, reply_to(request), job));
}

static void on_keep(core_t *core, const request_t *request, job_t *job)
{
    job_row_t row = job->row;

    row.kept = true;
    job_record(core, job, row);
    job_info_reply(core, reply_to(request), job);
}

static void on_free(core_t *core, const request_t *request, job_t *job)
{
    ranges_t tasks;

    if (!tasks_read(core, request, request->message->control->tasks, &tasks))
        return;
    if (!job->options->reuse) { /* or a later job may want them */
        held_on_freed(core, job, &tasks);
        values_remove(core, job, &tasks);
    }
    job_info_reply(core, reply_to(request), job);
}

static void on_destroy(core_t *core, const request_t *request, job_t *job)
{
    const job_t *dependant = dependant_unended(core, job);

    if (dependant) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "job %lu depends on job %lu: cancel or destroy that one first",
                      dependant->row.id, job->row.id);
        return;
    }
    job_destroy(core, job);
    outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_DONE);
}

static bool job_is_queued(core_t *core, const request_t *request, const job_t *job)
{
    if (job->row.ended_at || job->row.stop)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "job %lu has ended, so it is no longer in the queue", job->row.id);
    return !job->row.ended_at && !job->row.stop;
}

void on_control(core_t *core, const request_t *request)
{
    Pb__Control__Action action = request->message->control->action;
    job_t *job = job_for(core, request, request->message->control->job, ACCESS_OWN);

    if (!job)
        return;
    if (request->message->request && job->row.last_request == request->message->request) {
        job_info_reply(core, reply_to(request), job);
        return;
    }
    if (job_awaits_claims(core, job) &&
        (action == PB__CONTROL__ACTION__WITHDRAW || action == PB__CONTROL__ACTION__REVISE)) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__BUSY,
                      "it is not yet known which tasks of job %lu have started", job->row.id);
        return;
    }
    switch (action) {
    case PB__CONTROL__ACTION__CANCEL:
    case PB__CONTROL__ACTION__WITHDRAW:
        on_cancel(core, request, job, action == PB__CONTROL__ACTION__CANCEL);
        break;
    case PB__CONTROL__ACTION__DESTROY:
        on_destroy(core, request, job);
        break;
    case PB__CONTROL__ACTION__HOLD:
        if (job_is_queued(core, request, job))
            on_hold(core, request, job, true);
        break;
    case PB__CONTROL__ACTION__RELEASE:
        on_hold(core, request, job, false);
        break;
    case PB__CONTROL__ACTION__PROMOTE:
    case PB__CONTROL__ACTION__DEMOTE:
    case PB__CONTROL__ACTION__TO_FRONT:
    case PB__CONTROL__ACTION__TO_BACK:
        if (job_is_queued(core, request, job))
            on_move(core, request, job, action);
        break;
    case PB__CONTROL__ACTION__RETRY:
        retry_begin(core, reply_to(request), job);
        break;
    case PB__CONTROL__ACTION__REVISE:
        on_revise(core, request, job);
        break;
    case PB__CONTROL__ACTION__DELIVERED:
        on_delivered(core, request, job);
        break;
    case PB__CONTROL__ACTION__KEEP:
        on_keep(core, request, job);
        break;
    case PB__CONTROL__ACTION__FREE:
        on_free(core, request, job);
        break;
    default:
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__VERSION,
                      "this manager (jobmanager %s) does not know that action", SOFTWARE_VERSION);
    }
}

void on_queue_control(core_t *core, const request_t *request)
{
    cluster_row_t row = core->cluster;

    row.paused = request->message->queue_control->paused;
    core_record(core, (record_t){.kind = RECORD_CLUSTER, .cluster = row});
    wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
    wake_scheduler(core, (wakeup_t){.reason = WAKE_ORDER});
    outbox_notice(core, false, "%s %s the queue", request->user->row.name,
                  row.paused ? "paused" : "resumed");
    outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_DONE);
}
