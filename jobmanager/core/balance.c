/* Leaves a job's last tasks to faster workers. A slow worker that takes one saves the others a
 * little time for sure, and risks drawing a long one that ends after all the rest. */
#include "jobmanager/core/dispatch.h"
#include "jobmanager/core/pace.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FASTER 1.05
#define SURELY_FASTER 1.5
#define CAUTION 0.8
#define PASSING_LOAD 0.25 /* the part of a worker's outside load that is not expected to last */
#define RANKED_KEPT 64
#define RANKING_LASTS SECOND

static int faster_first(const void *a, const void *b)
{
    const ranked_t *left = a, *right = b;

    return ORDER(right->pace, left->pace) ?: ORDER(left->worker->row.id, right->worker->row.id);
}

void workers_rank(core_t *core)
{
    worker_t *worker;

    /* In a large cluster, joins and leaves may wait for the next ranking. */
    if (core->now.steady < core->ranked_until ||
        (core->connected > RANKED_KEPT && core->now.steady < core->ranked_at + RANKING_LASTS))
        return;
    core->ranked_at = core->now.steady;
    core->ranked_until = core->now.steady + RANKING_LASTS;
    core->ranked.count = 0;
    core->capacity = core->load_per_slot = 0;
    RB_FOREACH (worker, worker_peers, &core->worker_peers) {
        ranked_t ranked = {worker, pace_when_full(worker)};

        VECTOR_PUSH(core->ranked, ranked);
        core->capacity += worker_takes_tasks(worker) ? worker->row.slots * ranked.pace : 0;
        core->load_per_slot +=
            fmin(worker->outside_load, worker->row.slots) / core->connected_slots;
    }
    if (core->ranked.count)
        qsort(core->ranked.at, core->ranked.count, sizeof(ranked_t), faster_first);
    core->ranked_weight = fmax((double)core->ranked.count / RANKED_KEPT, 1);
    core->ranked.count = MIN(core->ranked.count, RANKED_KEPT);
    for (size_t i = 0; i < core->ranked.count; i++)
        core->ranked.at[i] = core->ranked.at[(size_t)((double)i * core->ranked_weight)];
}

void balance_order_idle(core_t *core)
{
    struct worker_queue *idle = &core->lists[WORKERS_IDLE];

    if (core->settings.first_free_slot || core->list_sizes[WORKERS_IDLE] < 2)
        return;
    workers_rank(core);
    for (size_t i = core->ranked.count; i-- > 0;) {
        worker_t *worker = core->ranked.at[i].worker;

        if (worker->links[WORKERS_IDLE].member) {
            TAILQ_REMOVE(idle, worker, links[WORKERS_IDLE].entry);
            TAILQ_INSERT_HEAD(idle, worker, links[WORKERS_IDLE].entry);
        }
    }
}

static double pace_expected(const core_t *core, const job_t *job, const worker_t *worker)
{
    double usual = core->load_per_slot * worker->row.slots;

    return pace_beside(job, worker,
                       worker->outside_load + PASSING_LOAD * (usual - worker->outside_load));
}

/* In units of the job's mean: the task length that a worker of that pace should allow for. With
 * an exponential tail, the expected overrun equals the time saved at about this length. */
static double long_task(const core_t *core, const job_t *job, double pace)
{
    double spread = pace_spread(job);
    double risk = log(spread * core->capacity / (pace * job->needs->cpus));

    return 1 + spread * fmax(CAUTION * risk - 1, 0);
}

bool balance_is_near_end(core_t *core, const job_t *job, const worker_t *worker)
{
    if (core->settings.first_free_slot || core->connected < 2 ||
        (job->samples && job->task_time < WORTH_TIMING))
        return false;
    workers_rank(core);

    double pace = pace_expected(core, job, worker);
    double others = fmax(core->capacity / pace, core->connected_slots);

    return job_backlog(job) <= 2 * long_task(core, job, pace) * others;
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
    for (size_t i = 0; i < busy; i++) {
        double left = i < worker->running.count
                          ? pace_running_left(core, worker, &worker->running.at[i]) /
                                pace_task_time(job, worker)
                          : 1; /* just sent */

        count += fmax(floor(rounds - left), 0);
    }
    return count;
}

/* Only the first job in the queue can count on the slots that come free later. */
static bool faster_would_do(core_t *core, job_t *job, const worker_t *worker)
{
    /* The speeds of cards and of cores do not compare. */
    if (job->needs->gpu_optional && worker->node->n_gpus)
        return false;

    double pace = pace_expected(core, job, worker), length = long_task(core, job, pace);
    bool first = job == job_first_ready(core);
    double needed = job_backlog(job) / core->ranked_weight, count = 0;

    for (size_t i = 0; i < core->ranked.count && count < needed; i++) {
        worker_t *other = core->ranked.at[i].worker;
        double ratio = pace_expected(core, job, other) / pace;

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
    if (strcmp(job->options->prefer, worker->row.name) == 0)
        return false;

    bool declines = preferred_has_room(core, job) ||
                    (balance_is_near_end(core, job, worker) && faster_would_do(core, job, worker));

    if (declines && !job->declined)
        job_touch(core, job);
    job->declined |= declines;
    return declines;
}

/* Where many workers idle, the job's next alarm is soon enough. */
void balance_reconsider(core_t *core, job_t *job)
{
    if (job->declined && core->list_sizes[WORKERS_IDLE] <= RANKED_KEPT)
        job_offer(core, job);
}
