/* A task with large inputs or siblings is queued at its home. Another worker takes it once moving
 * the bytes would end it sooner, or the home has kept it waiting for longer than that was expected
 * to. */
#include "jobmanager/core/schedule/locality.h"
#include "jobmanager/core/schedule/balance.h"
#include "jobmanager/core/schedule/leases.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/queues/ranking.h"
#include "jobmanager/core/schedule/queues/ready_queues.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/schedule/siblings.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/large_inputs.h"
#include "jobmanager/core/tasks/sources/link_speed.h"
#include "jobmanager/core/tasks/spans.h"
#include "jobmanager/core/tasks/workers/eligibility.h"

#include <math.h>
#include <string.h>

#define HOMES_EXAMINED 16
#define IDLE_EXAMINED 256
#define COPIES_EXAMINED 64
#define SHORT_FETCH (5 * MILLISECOND) /* which hardly holds up a worker's queue */

bool job_moves_data(core_t *core, const job_t *job)
{
    return job_queued_at_homes(job) || job_has_siblings(core, job);
}

static int64_t fetch_time(core_t *core, const job_t *job, const homed_task_t *task,
                          const worker_t *worker)
{
    return transfer_time(core, large_inputs_missing(core, job, task, worker));
}

/* What running there adds: for its inputs to come, and for its result to join its siblings'. */
static int64_t move_time(core_t *core, const job_t *job, const homed_task_t *task,
                         const worker_t *worker)
{
    return fetch_time(core, job, task, worker) +
           transfer_time(core, sibling_bytes_away(job, task, worker));
}

/* Drops any that wait for their parents again. */
static homed_task_t *home_first(job_t *job, uint32_t worker)
{
    for (const home_t *home; (home = home_find(job, worker));) {
        homed_task_t *task = TAILQ_FIRST(&home->tasks);
        const span_t *span = span_holding(job, task->task);

        if (span && span->row.state == SPAN_WAITING)
            return task;
        homes_unqueue(job, (range_t){task->task, task->task});
    }
    return NULL;
}

/* The first of its own queue. If that has something to fetch, siblings may yet come before it. */
static homed_task_t *own_first(core_t *core, job_t *job, worker_t *worker)
{
    homed_task_t *task = home_first(job, worker->row.id);

    if (task && fetch_time(core, job, task, worker) <= SHORT_FETCH)
        return task;
    return siblings_queue(core, job, worker) ? home_first(job, worker->row.id) : task;
}

/* The homes take turns, so that each is looked at in the end. */
static homed_task_t *next_home_first(job_t *job)
{
    homes_t *homes = job->extras->homes;
    home_t *home = TAILQ_FIRST(&homes->turns);

    if (!home)
        return NULL;
    TAILQ_REMOVE(&homes->turns, home, in_turn);
    TAILQ_INSERT_TAIL(&homes->turns, home, in_turn);
    return home_first(job, home->worker);
}

static uint32_t homes_to_examine(const job_t *job)
{
    return job->extras->homes ? MIN(job->extras->homes->count, HOMES_EXAMINED) : 0;
}

/* With the task go those next to it that have nothing to fetch. */
static uint32_t task_lease(core_t *core, job_t *job, worker_t *worker, const homed_task_t *task,
                           uint32_t most, const reserved_t *reserved)
{
    span_row_t part = span_part(span_holding(job, task->task), task->task, UINT32_MAX);
    listed_worker_t *listed = worker_listed(core, worker);
    uint32_t last = task->task;

    listed->fetches_until =
        MAX(listed->fetches_until, core->now.steady + fetch_time(core, job, task, worker));
    if (task->home == worker->row.id)
        task->queued_at->gives_up_at = 0;
    while ((task = TAILQ_NEXT(task, in_home)) && task->task == last + 1 && last < part.last &&
           last - part.first + 1 < most && large_inputs_missing(core, job, task, worker) == 0)
        last++;
    part.last = last;
    return assign_run(core, job, worker, part, most, reserved);
}

/* A task whose length is unknown is taken to need as long again as it has run. */
static double slot_free_in(core_t *core, const worker_t *home)
{
    const job_t *latest = job_find(core, worker_listed(core, home)->leased_job);
    double soonest = INFINITY;

    if (home->running.count < MIN(home->held, home->row.slots) || !home->running.count)
        soonest = latest ? expected_task_time(latest, home) : 0; /* it was just sent */
    for (size_t i = 0; i < home->running.count; i++) {
        double left = running_time_left(core, home, &home->running.at[i]);

        soonest =
            fmin(soonest,
                 isinf(left) ? (double)(core->now.wall - home->running.at[i].started_at) : left);
    }
    return fmax(soonest, 0) + worker_fetch_left(core, home);
}

/* Until when this worker should leave the task to its home. The home has to keep a pace at which
 * the last of its queue would still end sooner there. */
static int64_t home_waited_until(core_t *core, job_t *job, const homed_task_t *task,
                                 const worker_t *worker)
{
    worker_t *home = worker_find(core, task->home);

    if (!home || !worker_takes_tasks(home) || !worker_may_run(core, home, job))
        return 0;

    home_t *queue = task->queued_at;
    double each = expected_task_time(job, home);
    double saved = (double)(move_time(core, job, task, worker) - move_time(core, job, task, home)) +
                   expected_task_time(job, worker) - each;
    uint32_t ahead = home->allocated.cpus - MIN(home->allocated.cpus, home->row.slots);
    uint32_t free = MIN(resources_room(core, home, job, NULL), queue->count);
    double rounds =
        ceil((double)(queue->count - free + ahead) / MAX(resources_capacity(core, home, job), 1));
    double first = rounds > 0 ? slot_free_in(core, home) : 0;
    double slack = saved - first - fmax(rounds - 1, 0) * each;

    if (slack <= 0)
        return 0;
    if (!queue->gives_up_at)
        queue->gives_up_at = core->now.steady + (int64_t)ceil(first + slack / fmax(rounds, 1));
    return queue->gives_up_at;
}

/* Of the tasks that should leave their homes, the one with least to move. If there is none, brings
 * `until` forward to when there may be. */
static homed_task_t *task_to_move(core_t *core, job_t *job, const worker_t *worker, int64_t *until)
{
    homed_task_t *best = NULL;
    int64_t least = NEVER;

    for (uint32_t left = homes_to_examine(job); left > 0 && least > 0; left--) {
        homed_task_t *task = next_home_first(job);
        int64_t at = task ? home_waited_until(core, job, task, worker) : NEVER;
        int64_t time = at <= core->now.steady ? move_time(core, job, task, worker) : NEVER;

        *until = MIN(*until, at);
        if (time < least) {
            least = time;
            best = task;
        }
    }
    return best;
}

/* A home that is much slower than others may do better to part with its task. */
static bool home_declines(core_t *core, job_t *job, const homed_task_t *task, worker_t *home)
{
    workers_rank(core);

    const worker_t *fastest =
        core->scheduler->ranked.count ? core->scheduler->ranked.at[0].worker : home;
    double gained = expected_task_time(job, home) - expected_task_time(job, fastest);

    return gained > (double)move_time(core, job, task, fastest) &&
           balance_declines(core, job, home);
}

static void on_wait_over(core_t *core, alarm_t *alarm)
{
    (void)alarm;
    wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
}

/* Later jobs get only the slots that these tasks would not need if they stopped waiting. A slot
 * that is kept so would otherwise have spent the time on a transfer. */
static void slots_keep(core_t *core, queue_scan_t *scan, job_t *job, worker_t *worker,
                       reserved_t *reserved)
{
    worker_t *idle = worker_list_next(core, WORKERS_IDLE, NULL);
    uint64_t elsewhere = 0;

    scan->waiting += MIN(job_backlog(job), job_room(job));
    for (int i = 0; idle && i < IDLE_EXAMINED && elsewhere < scan->waiting; i++) {
        if (idle != worker && worker_may_run(core, idle, job))
            elsewhere += resources_room(core, idle, job, NULL);
        idle = worker_list_next(core, WORKERS_IDLE, idle);
    }
    if (elsewhere >= scan->waiting)
        return;

    uint32_t kept =
        (uint32_t)MIN(scan->waiting - elsewhere, resources_room(core, worker, job, reserved));

    scan->waiting -= kept;
    reserved->cpus += kept * job->needs->cpus;
    reserved->memory += kept * job->needs->memory;
    reserved->gpus |= job_wants_gpus(job);
    job->queued->reserving = true;
}

static void wait_begin(core_t *core, job_t *job, int64_t until)
{
    alarm_t *alarm = &core->scheduler->wait_over;

    if (!alarm->serial || until < alarm->at)
        alarm_set(core, alarm, until, on_wait_over);
    job_decline(core, job);
}

/* First what needs no transfer, so that results are used where and while they are; then what has
 * no large inputs, which may complete those of others; and last what must be fetched. */
static bool tasks_assign(core_t *core, job_t *job, worker_t *worker, uint32_t most,
                         const reserved_t *reserved, int64_t *until)
{
    homed_task_t *task = own_first(core, job, worker);

    if (task ? home_declines(core, job, task, worker) : balance_declines(core, job, worker))
        return false;
    if (task && fetch_time(core, job, task, worker) <= SHORT_FETCH) {
        uint32_t room = MIN(resources_room(core, worker, job, reserved), job_room(job));

        return task_lease(core, job, worker, task, queue_scan_is_contested(core, job) ? 1 : room,
                          reserved);
    }
    if (assign_tasks(core, job, worker, most, reserved))
        return true;
    task = task ?: task_to_move(core, job, worker, until);
    if (task && job_is_declined(job)) /* others may have counted on this worker being free soon */
        wake_scheduler(core, (wakeup_t){.reason = WAKE_JOB_HAS_TASKS, .job = job->row.id});
    return task && task_lease(core, job, worker, task, 1, reserved);
}

bool locality_assign(core_t *core, queue_scan_t *scan, job_t *job, worker_t *worker, uint32_t most,
                     reserved_t *reserved)
{
    scheduler_t *self = core->scheduler;
    bool kept_slots = job->queued->reserving;
    int64_t until = NEVER;

    if (most == 0)
        return false;
    if (tasks_assign(core, job, worker, most, reserved, &until)) {
        self->fruitless_offers = 0;
        if (kept_slots)
            wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
        if (job->queued)
            job->queued->reserving = false;
        return true;
    }
    if (until != NEVER) {
        self->fruitless_offers++;
        wait_begin(core, job, until);
        slots_keep(core, scan, job, worker, reserved);
    }
    return false;
}

uint32_t locality_prefetch(core_t *core, job_t *job, worker_t *worker, uint32_t most)
{
    uint32_t given = 0, others = homes_to_examine(job);
    int64_t fetching = 0;

    while (given < most && fetching < prefetch_horizon(core) / 4) {
        homed_task_t *task = own_first(core, job, worker);

        if (!task || fetch_time(core, job, task, worker) > SHORT_FETCH) {
            if (others-- == 0)
                break;
            task = next_home_first(job);
        }

        int64_t time = task ? move_time(core, job, task, worker) : NEVER;

        if (time <= SHORT_FETCH) {
            given += task_lease(core, job, worker, task, most - given, NULL);
            fetching += time;
        }
    }
    return given + assign_tasks(core, job, worker, most - given, NULL);
}

static void blob_holders_raise(core_t *core, const job_t *job)
{
    file_name_t name = {.owner = job->owner};

    if (job->options->largest_blob.len != DIGEST_SIZE)
        return;
    memcpy(&name.digest, job->options->largest_blob.data, DIGEST_SIZE);

    const file_copies_t *file = file_copies_find(core, &name);
    const copy_t *copy = file ? TAILQ_LAST(&file->copies, copy_queue) : NULL;

    for (int i = 0; copy && i < COPIES_EXAMINED; i++, copy = TAILQ_PREV(copy, copy_queue, in_file))
        if (!copy->damaged)
            worker_list_raise(core, WORKERS_IDLE, copy->node->worker);
}

void locality_order_idle(core_t *core)
{
    const ready_queue_t *queue;
    const worker_t *worker;

    LIST_FOREACH (queue, &core->scheduler->offered, in_offered)
        blob_holders_raise(core, queue->first->job);
    while ((worker = worker_list_next(core, WORKERS_WITH_INPUTS, NULL))) {
        worker_list_set(core, WORKERS_WITH_INPUTS, worker, false);
        worker_list_raise(core, WORKERS_IDLE, worker);
    }
}
