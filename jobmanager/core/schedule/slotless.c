/* Hands out the tasks that take no slot, to the workers that have fewest of them. */
#include "jobmanager/core/schedule/slotless.h"
#include "jobmanager/core/schedule/leases.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/state/allocations.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/workers/resources.h"

#define SLOTLESS_PER_WORKER 128

/* A user gets at most half of the places that the others leave, and always one. */
static bool place_is_free(const worker_t *worker, const user_t *user)
{
    uint64_t own = count_in_use(&worker->allocated.extra_by_user, user->row.name);

    return own == 0 || own + worker->allocated.extra < SLOTLESS_PER_WORKER;
}

void slotless_dispatch(core_t *core, job_t *job)
{
    static const reserved_t nothing;

    while (job->ready) {
        worker_t *worker, *best = NULL;

        RB_FOREACH (worker, worker_peers, &core->worker_peers)
            if (worker_takes_tasks(worker) && place_is_free(worker, job->user) &&
                (!best || worker->allocated.extra < best->allocated.extra) &&
                job_has_task_for(core, job, worker) && resources_room(core, worker, job, NULL) > 0)
                best = worker;
        if (!best || assign_tasks(core, job, best, 1, &nothing) == 0)
            return;
    }
}
