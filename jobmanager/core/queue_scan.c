/* Whose turn it is. By priority and then age; under fair scheduling, user by user from the one with
 * the least use. Where a group's turn comes, its members go by who has least for their weight. */
#include "jobmanager/core/queue_scan.h"
#include "jobmanager/core/dispatch.h"

#define JOBS_EXAMINED 8

queue_scan_t queue_scan_start(core_t *core)
{
    return (queue_scan_t){
        .serial = ++core->queue_scan_serial,
        .unopened = core->settings.fair ? NULL : RB_MIN(ready_queue_turns, &core->ready_queues),
    };
}

static user_t *user_next(core_t *core, uint64_t serial)
{
    user_t *user, *best = NULL;
    double least = 0;

    TAILQ_FOREACH (user, &core->active_users, in_active) {
        if (user->passed_over == serial)
            continue;

        double score = usage_score(core, user);

        if (!best || score < least) {
            best = user;
            least = score;
        }
    }
    if (best)
        best->passed_over = serial;
    return best;
}

static ready_queue_t *ready_queue_next(core_t *core, queue_scan_t *scan)
{
    ready_queue_t *open = RB_MIN(open_ready_queues, &scan->open);

    if (!open && !scan->unopened && core->settings.fair &&
        (scan->user = user_next(core, scan->serial)))
        scan->unopened = RB_MIN(own_ready_queues, &scan->user->ready_queues);

    ready_queue_t *ready_queue = scan->unopened;

    if (open && (!ready_queue || job_turn_order(open->next, ready_queue->first) < 0))
        return RB_REMOVE(open_ready_queues, &scan->open, open);
    if (ready_queue) {
        ready_queue->next = ready_queue->first;
        scan->unopened = scan->user ? RB_NEXT(own_ready_queues, NULL, ready_queue)
                                    : RB_NEXT(ready_queue_turns, NULL, ready_queue);
    }
    return ready_queue;
}

job_t *queue_scan_next(core_t *core, queue_scan_t *scan)
{
    ready_queue_t *ready_queue = scan->current;

    if (scan->member && (scan->member = RB_NEXT(dividing_jobs, NULL, scan->member)))
        return scan->member;
    if (ready_queue && (ready_queue->next = RB_NEXT(ready_queue_jobs, NULL, ready_queue->next)))
        RB_INSERT(open_ready_queues, &scan->open, ready_queue);
    scan->current = ready_queue = ready_queue_next(core, scan);
    if (!ready_queue || !job_divides(ready_queue->first))
        return ready_queue ? ready_queue->next : NULL;
    scan->current = NULL;
    return scan->member = RB_MIN(dividing_jobs, &ready_queue->first->group->dividing);
}

/* Whether giving it a task may change whose turn is next. */
bool queue_scan_is_contested(const core_t *core, const job_t *job)
{
    return (core->settings.fair && core->active_count > 1) ||
           (job_divides(job) && RB_MIN(dividing_jobs, &job->group->dividing) !=
                                    RB_MAX(dividing_jobs, &job->group->dividing));
}

static uint32_t room_under(uint64_t limit, uint64_t taken, uint32_t each)
{
    return limit ? (uint32_t)((limit - MIN(limit, taken)) / each) : UINT32_MAX;
}

/* How many more tasks the limits on its group and its user allow. */
static uint32_t owner_room(const job_t *job)
{
    uint32_t cpus = job->needs->cpus;

    if (job->needs->slotless)
        return UINT32_MAX;
    return MIN(room_under(job->user->slot_limit, job->user->cpus, cpus),
               job->group ? room_under(job->options->group_slots, job->group->leased, cpus)
                          : UINT32_MAX);
}

/* The same, within its own limit. */
uint32_t job_room(const job_t *job)
{
    uint64_t taken =
        job->slots / job->needs->cpus + job->extra + job->extras->speculative_attempts.count;

    return MIN(room_under(job->options->max_workers, taken, 1), owner_room(job));
}

/* Whether those limits allow it all of that worker's slots, and so any number queued there. */
bool job_may_fill(job_t *job, worker_t *worker)
{
    const job_worker_t *job_worker = job_worker_find(job, worker);

    return job_takes_one_slot(job) && job_worker &&
           job_room(job) >= worker->row.slots - job_worker->slots;
}

/* Whether the job that the queue scan gave last has no task for that worker's slots. If the rest of
 * its ready queue has none for the same reason, the queue scan leaves them out. */
bool queue_scan_passes(core_t *core, queue_scan_t *scan, job_t *job, worker_t *worker)
{
    const ready_queue_t *ready_queue = scan->current;

    if (!job->needs->slotless && job_has_task_for(core, job, worker))
        return false;
    if (ready_queue &&
        (job->needs->slotless || owner_room(job) == 0 || !worker_serves(worker, job) ||
         resources_lacking(core, worker, &ready_queue->least)))
        scan->current = NULL;
    return true;
}

job_t *queue_scan_next_for(core_t *core, queue_scan_t *scan, worker_t *worker)
{
    job_t *job;

    while ((job = queue_scan_next(core, scan)) && queue_scan_passes(core, scan, job, worker))
        continue;
    return job;
}

/* For the job that the queue scan gave last. One reservation does for those in its ready queue that
 * wait for the same, as it does for the rest of its own tasks. */
void queue_scan_reserve(core_t *core, queue_scan_t *scan, job_t *job, worker_t *worker,
                        reserved_t *reserved)
{
    const ready_queue_t *ready_queue = scan->current;

    if (resources_reserve(core, worker, job, reserved) && ready_queue &&
        resources_spare(core, worker, &ready_queue->least, reserved) == 0)
        scan->current = NULL;
}

static bool job_may_start(const core_t *core, job_t *job)
{
    const span_t *waiting = RB_MIN(waiting_tree, &job->waiting);

    return !job->needs->slotless && !job_runs_together(job) && job_room(job) > 0 &&
           (job->row.cursor <= job->row.total || waiting->row.ready_at <= core->now.steady) &&
           resources_shared_room(core, job->needs, true) > 0;
}

/* False only if no worker's free slot could get a task from it. */
bool ready_queue_may_start(const core_t *core, ready_queue_t *ready_queue)
{
    job_t *job = ready_queue->first;

    if (!job_divides(job) &&
        (job->needs->slotless || job_runs_together(job) || owner_room(job) == 0 ||
         resources_shared_room(core, job->needs, true) == 0))
        return false;
    for (int i = 0; job && i < JOBS_EXAMINED && !job_may_start(core, job); i++)
        job = RB_NEXT(ready_queue_jobs, NULL, job);
    return job != NULL;
}
