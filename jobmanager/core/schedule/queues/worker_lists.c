/* Lists the workers by what the scheduler has to do for them, so that it never scans them all. */
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/workers/resources.h"

listed_worker_t *worker_listed(core_t *core, const worker_t *worker)
{
    scheduler_t *self = core->scheduler;

    while (self->workers.count < worker->row.id) {
        listed_worker_t fresh = {.worker = core->workers.at[self->workers.count]};

        VECTOR_PUSH(self->workers, mem_copy(&fresh, sizeof fresh));
    }
    return self->workers.at[worker->row.id - 1];
}

void worker_list_set(core_t *core, worker_list_t list, const worker_t *worker, bool member)
{
    scheduler_t *self = core->scheduler;
    listed_worker_t *listed = worker_listed(core, worker);

    if (listed->links[list].member == member)
        return;
    listed->links[list].member = member;
    if (member) {
        TAILQ_INSERT_TAIL(&self->lists[list], listed, links[list].entry);
        self->list_sizes[list]++;
    } else {
        TAILQ_REMOVE(&self->lists[list], listed, links[list].entry);
        self->list_sizes[list]--;
    }
}

void worker_list_raise(core_t *core, worker_list_t list, const worker_t *worker)
{
    listed_worker_t *listed = worker_listed(core, worker);

    if (!listed->links[list].member)
        return;
    TAILQ_REMOVE(&core->scheduler->lists[list], listed, links[list].entry);
    TAILQ_INSERT_HEAD(&core->scheduler->lists[list], listed, links[list].entry);
}

worker_t *worker_list_next(core_t *core, worker_list_t list, const worker_t *after)
{
    const listed_worker_t *next = after ? TAILQ_NEXT(worker_listed(core, after), links[list].entry)
                                        : TAILQ_FIRST(&core->scheduler->lists[list]);

    return next ? next->worker : NULL;
}

double worker_fetch_left(core_t *core, const worker_t *worker)
{
    int64_t left = worker_listed(core, worker)->fetches_until - core->now.steady;

    return (double)MAX(left, 0) / worker->row.slots;
}

uint32_t idle_count(const core_t *core)
{
    return core->scheduler->list_sizes[WORKERS_IDLE];
}

void worker_relist(core_t *core, const worker_t *worker)
{
    worker_list_set(core, WORKERS_IDLE, worker, worker_free_slots(worker) > 0);
    worker_list_set(core, WORKERS_OVERFULL, worker,
                    worker->peer && worker_has_queue(worker) &&
                        !worker_listed(core, worker)->retracting);
}

void worker_retract(core_t *core, worker_t *worker)
{
    if (worker->peer && worker_has_queue(worker)) {
        outbox_tell(core, worker, PB__MESSAGE__BODY_RETRACT);
        worker_listed(core, worker)->retracting = true;
    }
    worker_relist(core, worker);
}
