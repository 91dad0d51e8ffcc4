/* Starts all of a job's tasks at once, when enough slots are free at one time. */
#include "jobmanager/core/schedule/together_start.h"
#include "jobmanager/core/schedule/leases.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queues/queue_scan.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/schedule/roster.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/mailbox.h"
#include "jobmanager/core/tasks/spans.h"
#include "jobmanager/core/tasks/workers/eligibility.h"
#include "jobmanager/core/tasks/workers/machines.h"
#include "jobmanager/core/tasks/workers/resources.h"

#include <stdlib.h>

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

/* One that waits for room under a limit holds up nobody, since free slots would not help it. */
bool job_keeps_all(core_t *core, job_t *job)
{
    if (!job_runs_together(job))
        return false;

    bool keeps =
        together_is_due(core, job) && job_has_room_to_start(job) && together_is_feasible(core, job);

    if (job->queued->reserving && !keeps)
        wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
    job->queued->reserving = keeps;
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

/* Fills `runs` with all that is free for the job, and gives how many members it can start. */
static uint32_t runs_find(core_t *core, job_t *job, member_runs_t *runs)
{
    machines_t machines = {0};
    uint64_t room = 0;

    for (worker_t *worker = NULL; (worker = worker_list_next(core, WORKERS_IDLE, worker));) {
        uint32_t count = machines_admit(&machines, job, worker, room_left(core, job, worker));

        if (count > 0)
            VECTOR_PUSH(*runs, (member_run_t){worker, count, 0});
        room += count;
    }
    free(machines.at);
    return (uint32_t)MIN(MIN(room, job_room(job)), resources_shared_room(core, job->needs, true));
}

uint32_t together_room(core_t *core, job_t *job)
{
    member_runs_t runs = {0};
    uint32_t room = runs_find(core, job, &runs);

    free(runs.at);
    return room;
}

/* Members that have no slot join the last worker's. */
static void runs_fit(member_runs_t *runs, uint32_t size)
{
    size_t used = 0;

    for (; used < runs->count && size > 0; size -= runs->at[used++].count)
        runs->at[used].count = MIN(runs->at[used].count, size);
    runs->count = used;
    runs->at[used - 1].count += size;
    runs->at[used - 1].extra = size;
}

/* A worker keeps the roster with the spec, so each start sends both. */
static void run_start(core_t *core, job_t *job, const member_run_t *run, span_row_t *member,
                      Pb__Roster *roster)
{
    job_worker_get(job, run->worker)->has_spec = false;
    for (uint32_t i = 0; i < run->count; i++, member->first++) {
        span_row_t part = span_part(span_holding(job, member->first), member->first, member->first);

        part.attempt = member->attempt;
        part.extra = i >= run->count - run->extra;
        cards_choose(run->worker, job, NULL, &part);
        lease_make(core, job, run->worker, part)->roster = i == 0 ? roster : NULL;
    }
    worker_relist(core, run->worker);
}

static void members_start(core_t *core, job_t *job, member_runs_t *runs, uint32_t size)
{
    span_row_t member = {.first = 1, .attempt = 1};
    span_t *span;

    RB_FOREACH (span, span_tree, &job->spans)
        member.attempt = MAX(member.attempt, span->row.attempt);
    tasks_resize(core, job, size);
    cursor_advance(core, job, size, SPAN_WAITING);
    mail_restart(core, job);
    runs_fit(runs, size);

    Pb__Roster *roster = roster_make(core, job, runs, member.attempt);

    for (size_t i = 0; i < runs->count; i++)
        run_start(core, job, &runs->at[i], &member, roster);
}

/* How many start now if there is room for that many; 0 if they wait for more. */
static uint32_t members_count(core_t *core, job_t *job, uint32_t room)
{
    bool all_there_is =
        together_may_oversubscribe(core, job) && room > 0 && room >= together_capacity(core, job);
    uint32_t least = job->row.total;

    /* Copies start again with fewer when the slots that they had are no longer in the cluster. */
    if (room < least && !all_there_is && job->row.cloned && room >= job->options->together_min)
        least = MIN(least, together_capacity(core, job));
    return room < least && !all_there_is ? 0 : MAX(MIN(room, members_most(job)), least);
}

bool together_start(core_t *core, job_t *job)
{
    if (!job_keeps_all(core, job))
        return false;

    member_runs_t runs = {0};
    uint32_t size = members_count(core, job, runs_find(core, job, &runs));
    bool starts = size > 0 && runs.count > 0;

    if (starts)
        members_start(core, job, &runs, size);
    free(runs.at);
    return starts;
}
