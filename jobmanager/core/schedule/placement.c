/* Whether a job has a task for a worker now, within its own, its group's and its user's limits. */
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/state/homes.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/attempts/raised_memory.h"
#include "jobmanager/core/tasks/workers/eligibility.h"

/* A retry prefers another worker, but not for ever when all the others are busy. */
#define AVOID_FOR MINUTE
#define SPANS_EXAMINED 64

static uint32_t room_under(uint64_t limit, uint64_t taken, uint32_t each)
{
    return limit ? (uint32_t)((limit - MIN(limit, taken)) / each) : UINT32_MAX;
}

/* How many more tasks the limits on its group and its user allow. */
uint32_t owner_room(const job_t *job)
{
    const user_t *user = job->user;
    const group_t *group = job->group;
    uint32_t cpus = job->needs->cpus;

    if (job->needs->slotless)
        return UINT32_MAX;
    return MIN(room_under(user->slot_limit, user->cpus + user->speculative_attempts, cpus),
               group ? room_under(job->options->group_slots,
                                  group->leased + group->speculative_attempts, cpus)
                     : UINT32_MAX);
}

/* The same, within its own limit. */
uint32_t job_room(const job_t *job)
{
    uint64_t taken =
        job->slots / job->needs->cpus + job->extra + job->extras->speculative_attempts.count;

    return MIN(room_under(job->options->max_workers, taken, 1), owner_room(job));
}

/* For one task, or for all that start together. Copies may be fewer than last time. */
bool job_has_room_to_start(const job_t *job)
{
    uint32_t least = job_runs_together(job) ? MIN(job->row.total, job_task_limit(job)) : 1;

    return job_room(job) >= MAX(least, 1);
}

/* Whether those limits allow it all of that worker's slots, and so any number queued there. */
bool job_may_fill(job_t *job, worker_t *worker)
{
    const job_worker_t *job_worker = job_worker_find(job, worker);

    return job_takes_one_slot(job) && job_worker &&
           job_room(job) >= worker->row.slots - job_worker->slots;
}

static bool job_has_task_at_home(job_t *job)
{
    const span_t *first = job_queued_at_homes(job) ? RB_MIN(waiting_tree, &job->waiting) : NULL;

    return first && first->row.ready_at == READY_AT_HOME;
}

bool job_has_task_for(core_t *core, job_t *job, worker_t *worker)
{
    return (job_room(job) > 0 || job_may_fill(job, worker)) && worker_may_run(core, worker, job) &&
           (job->row.cursor <= job->row.total || job_has_task_at_home(job) ||
            span_for_worker(core, job, worker, false));
}

static bool span_suits(core_t *core, job_t *job, const span_row_t *span, worker_t *worker)
{
    uint32_t id = worker->row.id;

    /* Apart from each other, so that the last losses are charged to the right one. */
    if (span->losses >= SUSPECT_LOSSES && worker->suspects > 0)
        return false;
    if (raised_memory_now(core, job, span) * MIB > worker->node->memory)
        return false;
    if (span->trial)
        return trial_admits(job, span, worker);
    return id != span->worker || span->failures == 0 || span->raised_memory ||
           core->now.steady > span->ready_at + AVOID_FOR ||
           !worker_other_exists(core, job, id, 0, TRIAL_NONE);
}

bool raised_memory_fits(const worker_t *worker, uint32_t raised, const reserved_t *reserved)
{
    return worker->allocated.memory + reserved->memory + raised * MIB <= worker->node->memory;
}

/* Of those that are not queued at their homes.
 * A lost worker may have held thousands of short tasks, so one loss does not end prefetching. */
span_t *span_for_worker(core_t *core, job_t *job, worker_t *worker, bool prefetch)
{
    span_t *span = job_queued_at_homes(job) ? RB_NFIND(waiting_tree, &job->waiting, &(span_t){0})
                                            : RB_MIN(waiting_tree, &job->waiting);

    for (int i = 0; span && span->row.ready_at <= core->now.steady && i < SPANS_EXAMINED; i++) {
        if (!(prefetch && (span->row.losses > 1 || span->row.raised_memory)) &&
            span_suits(core, job, &span->row, worker))
            return span;
        span = RB_NEXT(waiting_tree, &job->waiting, span);
    }
    return NULL;
}
