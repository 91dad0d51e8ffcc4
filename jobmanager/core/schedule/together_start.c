/* Starts all of a job's tasks at once, when enough slots are free at one time. */
#include "jobmanager/core/schedule/together_start.h"
#include "jobmanager/core/schedule/leases.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queue_scan.h"
#include "jobmanager/core/schedule/worker_lists.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/eligibility.h"
#include "jobmanager/core/tasks/mailbox.h"
#include "jobmanager/core/tasks/resources.h"
#include "jobmanager/core/tasks/spans.h"

static uint32_t members_most(const job_t *job)
{
    bool elastic = job->row.cloned && job->row.cursor == 1;

    return elastic ? MAX(job->options->together_max, job->row.total) : job->row.total;
}

static bool together_is_due(const core_t *core, job_t *job)
{
    const span_t *latest = RB_MAX(waiting_tree, &job->waiting);

    return !job->row.open && job_backlog(job) == job->row.total &&
           (!latest || latest->row.ready_at <= core->now.steady);
}

bool job_keeps_all(core_t *core, job_t *job)
{
    bool keeps =
        job_runs_together(job) && together_is_due(core, job) && together_is_feasible(core, job);

    job->queued->reserving |= keeps;
    return keeps;
}

/* What the reservations of the jobs ahead leave for one whose tasks start together. */
static uint32_t room_left(core_t *core, job_t *job, worker_t *worker)
{
    queue_scan_t scan = queue_scan_start(core);
    reserved_t reserved = {0};

    if (!worker_may_run(core, worker, job))
        return 0;
    for (job_t *ahead; worker_free_slots(worker) > reserved.cpus &&
                       (ahead = queue_scan_next(core, &scan)) && ahead != job;) {
        if (queue_scan_passes(core, &scan, ahead, worker))
            continue;
        if (job_keeps_all(core, ahead))
            return 0;
        if (!job_runs_together(ahead) && resources_room(core, worker, ahead, &reserved) == 0)
            queue_scan_reserve(core, &scan, ahead, worker, &reserved);
    }
    return resources_room(core, worker, job, &reserved);
}

static uint32_t members_room(core_t *core, job_t *job)
{
    uint64_t room = 0;
    worker_t *worker;

    for (worker = NULL; (worker = worker_list_next(core, WORKERS_IDLE, worker));)
        room += room_left(core, job, worker);
    return (uint32_t)MIN(MIN(room, job_room(job)), resources_shared_room(core, job->needs, true));
}

static void member_start(core_t *core, job_t *job, worker_t *worker, span_row_t member, bool extra)
{
    span_row_t part = span_part(span_holding(job, member.first), member.first, member.first);

    part.attempt = member.attempt;
    part.extra = extra;
    cards_choose(worker, job, NULL, &part);
    lease_make(core, job, worker, part);
}

static void members_start(core_t *core, job_t *job, uint32_t size)
{
    span_row_t member = {.first = 1, .attempt = 1};
    worker_t *worker, *next, *last = NULL;
    span_t *span;

    RB_FOREACH (span, span_tree, &job->spans)
        member.attempt = MAX(member.attempt, span->row.attempt);
    tasks_resize(core, job, size);
    cursor_advance(core, job, size, SPAN_WAITING);
    mail_restart(core, job);
    for (worker = worker_list_next(core, WORKERS_IDLE, NULL); worker; worker = next) {
        next = worker_list_next(core, WORKERS_IDLE, worker);

        uint32_t room = member.first <= size ? room_left(core, job, worker) : 0;

        for (; room > 0 && member.first <= size; room--, member.first++) {
            member_start(core, job, worker, member, false);
            last = worker;
        }
        worker_relist(core, worker);
    }
    for (; last && member.first <= size; member.first++)
        member_start(core, job, last, member, true);
}

bool together_start(core_t *core, job_t *job)
{
    if (!together_is_due(core, job) || !together_is_feasible(core, job) || job_room(job) == 0)
        return false;

    uint32_t room = members_room(core, job);
    bool all_there_is =
        together_may_oversubscribe(core, job) && room > 0 && room >= together_capacity(core, job);
    uint32_t least = job->row.total;

    /* Copies start again with fewer when the slots that they had are no longer in the cluster. */
    if (room < least && !all_there_is && job->row.cloned && room >= job->options->together_min)
        least = MIN(least, together_capacity(core, job));
    if (room < least && !all_there_is)
        return false;
    members_start(core, job, MAX(MIN(room, members_most(job)), least));
    return true;
}
