/* Leaves a job's last tasks to faster workers. A slow worker that takes one saves the others a
 * little time for sure, and risks drawing a long one that ends after all the rest. */
#include "jobmanager/core/schedule/balance.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queues/ranking.h"
#include "jobmanager/core/schedule/queues/ready_queues.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/workers/resources.h"

#include <math.h>
#include <string.h>

#define FASTER 1.05
#define SURELY_FASTER 1.5
#define CAUTION 0.8
#define PASSING_LOAD 0.25 /* the part of a worker's outside load that is not expected to last */

void balance_order_idle(core_t *core)
{
    if (core->settings.first_free_slot || idle_count(core) < 2)
        return;
    workers_rank(core);
    for (size_t i = core->scheduler->ranked.count; i-- > 0;)
        worker_list_raise(core, WORKERS_IDLE, core->scheduler->ranked.at[i].worker);
}

static double speed_expected(const core_t *core, const job_t *job, const worker_t *worker)
{
    double usual = core->scheduler->load_per_slot * worker->row.slots;

    return speed_beside_load(job, worker,
                             worker->outside_load + PASSING_LOAD * (usual - worker->outside_load));
}

/* In units of the job's mean: the task length that a worker of that speed should allow for. With
 * an exponential tail, the expected overrun equals the time saved at about this length. */
static double long_task(const core_t *core, const job_t *job, double speed)
{
    double spread = run_time_spread(job);
    double risk = log(spread * core->scheduler->capacity / (speed * job->needs->cpus));

    return 1 + spread * fmax(CAUTION * risk - 1, 0);
}

bool balance_is_near_end(core_t *core, const job_t *job, const worker_t *worker)
{
    if (core->settings.first_free_slot || core->connected < 2 ||
        (job->samples && job->task_time < WORTH_TIMING))
        return false;
    workers_rank(core);

    double speed = speed_expected(core, job, worker);
    double others = fmax(core->scheduler->capacity / speed, core->connected_slots);

    return job_backlog(job) <= 2 * long_task(core, job, speed) * others;
}

/* How many of the job's tasks that worker would end in the time of `rounds` of them. */
static double tasks_ended_within(core_t *core, job_t *job, worker_t *worker, double rounds)
{
    uint32_t places = resources_capacity(core, worker, job);
    uint32_t free = MIN(resources_room(core, worker, job, NULL), places);
    uint32_t busy = MIN(worker->held, places - free);
    double count = free * fmax(floor(rounds), 1);

    if (job->work == 0) {
        const job_worker_t *job_worker = job_worker_find(job, worker);

        return count + MIN(job_worker ? job_worker->held : 0, busy) * fmax(floor(rounds) - 1, 0);
    }
    rounds -= worker_fetch_left(core, worker) / expected_task_time(job, worker);
    for (size_t i = 0; i < busy; i++) {
        double left = i < worker->running.count
                          ? running_time_left(core, worker, &worker->running.at[i]) /
                                expected_task_time(job, worker)
                          : 1; /* just sent */

        count += fmax(floor(rounds - left), 0);
    }
    return count;
}

/* Only the first job in the queue can count on the slots that come free later, and not while it has
 * a blocked task for each of them: those are released into such slots, and have their inputs there.
 */
static bool faster_would_do(core_t *core, job_t *job, const worker_t *worker)
{
    /* The speeds of cards and of cores do not compare. */
    if (job->needs->gpu_optional && worker->node->n_gpus)
        return false;

    double speed = speed_expected(core, job, worker), length = long_task(core, job, speed);
    bool first = job == job_first_ready(core) && job->blocked < MAX(job->leased, 1);
    double needed = job_backlog(job) / core->scheduler->ranked_weight, count = 0;

    for (size_t i = 0; i < core->scheduler->ranked.count && count < needed; i++) {
        worker_t *other = core->scheduler->ranked.at[i].worker;
        double ratio = speed_expected(core, job, other) / speed;

        if (!worker_takes_tasks(other) || ratio < (first && job->work ? FASTER : SURELY_FASTER) ||
            !job_has_task_for(core, job, other))
            continue;
        count += first ? tasks_ended_within(core, job, other, length * ratio)
                       : resources_room(core, other, job, NULL);
    }
    return count >= needed;
}

static bool preferred_has_room(core_t *core, job_t *job)
{
    const char *name = job->options->prefer;
    worker_t *preferred = *name ? worker_named(core, name, job->owner) : NULL;

    if (*name && (!preferred || !preferred->peer))
        preferred = worker_named(core, name, 0);

    return preferred && worker_takes_tasks(preferred) && job_has_task_for(core, job, preferred) &&
           resources_room(core, preferred, job, NULL) > 0;
}

bool balance_declines(core_t *core, job_t *job, worker_t *worker)
{
    /* The other worker may lack the memory that a task has been given. */
    if (strcmp(job->options->prefer, worker->row.name) == 0 || job->has_raised_memory)
        return false;

    bool declines = preferred_has_room(core, job) ||
                    (balance_is_near_end(core, job, worker) && faster_would_do(core, job, worker));

    if (declines)
        job_decline(core, job);
    return declines;
}
