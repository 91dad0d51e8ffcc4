/* Results that are gathered leave through their makers' ports, and the fullest port decides how
 * long that takes. So a task beyond a worker's share counts as taking the time to send its result.
 */
#include "jobmanager/core/schedule/spread.h"
#include "jobmanager/core/schedule/worker_lists.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/link_speed.h"
#include "jobmanager/core/tasks/resources.h"

#include <math.h>

#define DEPENDANTS_EXAMINED 8
#define WORKERS_SAMPLED 64

static int64_t result_send_time(const core_t *core, const job_t *job)
{
    return transfer_time(core, job->extras->held.bytes / MAX(job->row.succeeded, 1));
}

/* A task that has one input goes to it, and nothing moves. */
static bool results_are_gathered(core_t *core, const job_t *job)
{
    const child_t *child =
        RB_MIN(child_tasks, (struct child_tasks *)&job->extras->waiting_children);

    for (size_t i = 0; i < MIN(job->extras->dependants.count, DEPENDANTS_EXAMINED); i++) {
        const job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant && (dependant->options->n_after || dependant->options->n_after_each > 1))
            return true;
    }
    return child && child->count > 1;
}

bool job_spreads(core_t *core, const job_t *job)
{
    return job->extras->held.bytes && core->connected > 1 &&
           result_send_time(core, job) > MAX(job->task_time, MILLISECOND) &&
           results_are_gathered(core, job);
}

/* Tasks a slot, among the workers that are at this job or free for it. */
static double even_share(const core_t *core, job_t *job, uint32_t waiting)
{
    job_worker_t *other = RB_MIN(job_worker_tree, &job->job_workers);
    double tasks = 0, slots = 0;

    for (int i = 0; other && i < WORKERS_SAMPLED; i++) {
        if (other->worker->peer && (other->held || worker_free_slots(other->worker))) {
            tasks += other->passed + other->held;
            slots += other->worker->row.slots;
        }
        other = RB_NEXT(job_worker_tree, NULL, other);
    }
    if (slots == 0)
        return INFINITY;
    return other ? tasks / slots + waiting / (double)core->connected_slots
                 : (tasks + waiting) / slots;
}

uint32_t spread_room(core_t *core, job_t *job, worker_t *worker, uint32_t waiting, int64_t *until)
{
    const job_worker_t *own = job_worker_find(job, worker);

    if (!own || waiting == 0 || !job_spreads(core, job))
        return UINT32_MAX;

    double room =
        ceil(even_share(core, job, waiting) * worker->row.slots - 1e-6) - own->passed - own->held;
    int64_t at = worker_listed(core, worker)->leased_at + result_send_time(core, job);

    if (room >= 1 || at <= core->now.steady)
        return (uint32_t)fmin(fmax(room, 1), UINT32_MAX);
    *until = at;
    return 0;
}
