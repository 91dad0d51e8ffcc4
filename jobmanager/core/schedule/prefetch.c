/* Gives a busy worker enough short tasks to last until its next report is answered, and takes them
 * back when they could start sooner elsewhere or should not start. */
#include "jobmanager/core/schedule/prefetch.h"
#include "jobmanager/core/schedule/leases.h"
#include "jobmanager/core/schedule/locality.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/queues/queue_scan.h"
#include "jobmanager/core/schedule/queues/ready_queues.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/task_sizes.h"
#include "jobmanager/core/tasks/workers/eligibility.h"
#include "jobmanager/core/tasks/workers/resources.h"

#define PREFETCH_PER_SLOT 32768
#define PREFETCH_PER_WORKER 131072
#define PREFETCH_PER_SAMPLE 16 /* a few quick tasks say little about the rest */
#define CAPPED_SERVED 8
#define WORTH_RETRACTING (10 * MILLISECOND)
#define WORKERS_EXAMINED 8

/* How many of its tasks would keep that many slots busy until the horizon. */
static uint64_t queue_size(core_t *core, job_t *job, worker_t *worker, uint32_t slots)
{
    const job_worker_t *job_worker = job_worker_find(job, worker);

    if (!job_worker || !job->samples || !job->row.started_at || !job_takes_one_slot(job) ||
        job->options->at_most_once || job_is_declined(job) || !LIST_EMPTY(&job_worker->parked))
        return 0;

    uint64_t each = (uint64_t)(prefetch_horizon(core) / job->task_time);
    uint64_t queue =
        MIN(MIN(each, PREFETCH_PER_SLOT) * slots, (uint64_t)job->samples * PREFETCH_PER_SAMPLE);

    /* What it holds is taken to be as large as what comes next. */
    const span_t *next = RB_MIN(waiting_tree, &job->waiting);

    queue = task_sizes_fit(job, next ? next->row.first : job->row.cursor,
                           (uint32_t)MIN(queue, PREFETCH_PER_WORKER), PREFETCH_BYTES);
    return job_worker->prefetch_limit ? MIN(queue, job_worker->prefetch_limit) : queue;
}

/* Memory is allocated for queued tasks too, so that any of them may start. */
static bool queue_extend(core_t *core, job_t *job, worker_t *worker, uint64_t count)
{
    count = MIN(count, resources_spare(core, worker, job->needs, NULL));
    if ((worker->dying && !job->plain) ||
        !(job_moves_data(core, job) ? locality_prefetch(core, job, worker, (uint32_t)count)
                                    : assign_tasks(core, job, worker, (uint32_t)count, NULL)))
        return false;
    worker_listed(core, worker)->prefetched_job = job->row.id;
    return true;
}

static bool slots_prefetch(core_t *core, job_t *job, worker_t *worker)
{
    const allocated_t *allocated = &worker->allocated;
    uint32_t slots = worker->row.slots;
    uint32_t wide = allocated->cpus + allocated->behind - (worker->held - allocated->extra);
    bool fetching =
        worker_listed(core, worker)->fetches_until > core->now.steady + prefetch_horizon(core) / 4;
    uint32_t stuck = MIN(worker->dying + worker->speculative_attempts +
                             MAX(worker->long_running, fetching) + wide,
                         slots);
    uint64_t queue = queue_size(core, job, worker, slots - stuck);

    if (queue == 0 || allocated->cpus >= slots + queue)
        return false;

    /* Near the end, leave the other workers their part. */
    uint64_t share = howmany((uint64_t)job_backlog(job) * slots, core->connected_slots);
    uint64_t count = MIN(slots + queue - allocated->cpus, share);

    return queue_extend(core, job, worker,
                        job_may_fill(job, worker) ? count : MIN(count, job_room(job)));
}

/* Whether that worker has all that the job may run at once, and slots besides. */
static bool job_is_capped_on(core_t *core, job_t *job, worker_t *worker)
{
    const job_worker_t *job_worker = job_cap(job) ? job_worker_find(job, worker) : NULL;

    return job_worker && job_worker->slots == job_cap(job) &&
           job_worker->slots < worker->row.slots && worker_may_run(core, worker, job);
}

static void capped_prefetch(core_t *core, job_t *job, worker_t *worker)
{
    uint32_t moving = job_cap(job), behind = job_worker_find(job, worker)->behind;

    for (size_t i = 0; moving && i < worker->running.count; i++)
        moving -= worker->running.at[i].job == job->row.id &&
                  core->now.wall - worker->running.at[i].started_at > LONG_RUNNING;

    uint64_t queue = queue_size(core, job, worker, moving);

    if (queue > behind)
        queue_extend(core, job, worker, queue - behind);
}

/* Serves the first job that has a task for the worker, and the capped ones before it. True if
 * that was all of the job, so that the next may follow. */
static bool turn_prefetch(core_t *core, worker_t *worker)
{
    queue_scan_t scan = queue_scan_start(core);
    job_t *job, *capped[CAPPED_SERVED];
    size_t count = 0;

    while ((job = queue_scan_next(core, &scan)) && queue_scan_passes(core, &scan, job, worker))
        if (count < CAPPED_SERVED && job_is_capped_on(core, job, worker))
            capped[count++] = job;
    for (size_t i = 0; i < count; i++)
        capped_prefetch(core, capped[i], worker);
    return job && slots_prefetch(core, job, worker) && !job->ready;
}

void worker_prefetch(core_t *core, worker_t *worker)
{
    while (turn_prefetch(core, worker))
        continue;
    worker_relist(core, worker);
}

static bool idle_worker_could_run(core_t *core, job_t *job)
{
    worker_t *idle = worker_list_next(core, WORKERS_IDLE, NULL);

    for (int i = 0; idle && i < WORKERS_EXAMINED; i++) {
        if (worker_may_run(core, idle, job))
            return true;
        idle = worker_list_next(core, WORKERS_IDLE, idle);
    }
    return false;
}

/* Any that this misses come back by themselves, when the worker's patience runs out. */
void prefetch_rebalance(core_t *core)
{
    worker_t *worker, *next;
    uint32_t left = MIN(idle_count(core), WORKERS_EXAMINED);

    for (worker = worker_list_next(core, WORKERS_OVERFULL, NULL); worker; worker = next) {
        next = worker_list_next(core, WORKERS_OVERFULL, worker);

        job_t *job = job_find(core, worker_listed(core, worker)->prefetched_job);

        if (left-- == 0)
            break;
        if (job && !job->ready && job_room(job) > 0 && idle_worker_could_run(core, job) &&
            job->task_time * (worker->allocated.cpus / worker->row.slots) > WORTH_RETRACTING)
            worker_retract(core, worker);
    }
}
