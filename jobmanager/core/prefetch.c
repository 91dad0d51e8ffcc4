/* Gives a busy worker enough short tasks to last until its next report is answered, and takes them
 * back when they could start sooner elsewhere or should not start. */
#include "jobmanager/core/operations.h"

#define HORIZON (90 * MILLISECOND)
#define PREFETCH_PER_SLOT 8192
#define PREFETCH_PER_WORKER 131072
#define PREFETCH_BYTES (32 * MIB)
#define PREFETCH_PER_SAMPLE 16 /* a few quick tasks say little about the rest */
#define WORTH_RETRACTING (10 * MILLISECOND)
#define WORKERS_EXAMINED 8

int64_t prefetch_horizon(const core_t *core)
{
    return HORIZON + 4 * MIN(core->commit_time, 250 * MILLISECOND);
}

void dispatch_retract(core_t *core, worker_t *worker)
{
    if (!worker->peer || worker->booked.cpus <= worker->row.slots)
        return;
    outbox_tell(core, worker, PB__MESSAGE__BODY_RETRACT);
    worker->retracting = true;
    worker_relist(core, worker);
}

void dispatch_retract_all(core_t *core)
{
    worker_t *worker;

    while ((worker = TAILQ_FIRST(&core->lists[WORKERS_OVERFULL]))) {
        dispatch_retract(core, worker);
        worker_relist(core, worker);
    }
}

static uint32_t prefetch_size(core_t *core, job_t *job, worker_t *worker)
{
    const stint_t *stint = stint_find(job, worker);
    uint32_t slots = worker->row.slots;
    uint32_t wide = worker->booked.cpus - (worker->held - worker->booked.extra);
    uint32_t stuck = MIN(worker->dying + worker->twins + worker->long_running + wide, slots);

    if (job->samples == 0 || !job->plain || job->options->at_most_once || !stint ||
        !LIST_EMPTY(&stint->parked) || job->declined)
        return 0;

    uint64_t each = (uint64_t)MIN(prefetch_horizon(core) / job->task_time, PREFETCH_PER_SLOT);
    uint64_t queue = MIN(each * (slots - stuck), (uint64_t)job->samples * PREFETCH_PER_SAMPLE);

    queue = MIN(queue, MIN(PREFETCH_PER_WORKER, PREFETCH_BYTES / MAX(job->row.widest_item, 1)));
    queue = stint->ceiling ? MIN(queue, stint->ceiling) : queue;
    if (queue == 0 || worker->booked.cpus >= slots + queue)
        return 0;

    /* Near the end, leave the other workers their part. */
    uint64_t share = howmany((uint64_t)job_backlog(job) * slots, core->connected_slots);

    return (uint32_t)MIN(slots + queue - worker->booked.cpus, share);
}

void worker_prefetch(core_t *core, worker_t *worker)
{
    lineup_t lineup = lineup_start(core);
    job_t *job = lineup_next_for(core, &lineup, worker);

    if (job && assign_tasks(core, job, worker, prefetch_size(core, job, worker), NULL))
        worker->prefetched_job = job->row.id;
    worker_relist(core, worker);
}

static bool idle_worker_could_run(core_t *core, job_t *job)
{
    worker_t *idle = TAILQ_FIRST(&core->lists[WORKERS_IDLE]);

    for (int i = 0; idle && i < WORKERS_EXAMINED; i++) {
        if (worker_may_run(core, idle, job))
            return true;
        idle = TAILQ_NEXT(idle, links[WORKERS_IDLE].entry);
    }
    return false;
}

/* Any that this misses come back by themselves, when the worker's patience runs out. */
void prefetch_rebalance(core_t *core)
{
    worker_t *worker, *next;
    uint32_t left = MIN(core->list_sizes[WORKERS_IDLE], WORKERS_EXAMINED);

    TAILQ_FOREACH_SAFE (worker, &core->lists[WORKERS_OVERFULL], links[WORKERS_OVERFULL].entry,
                        next) {
        job_t *job = job_find(core, worker->prefetched_job);

        if (left-- == 0)
            break;
        if (job && !job->ready && idle_worker_could_run(core, job) &&
            job->task_time * (worker->booked.cpus / worker->row.slots) > WORTH_RETRACTING)
            dispatch_retract(core, worker);
    }
}
