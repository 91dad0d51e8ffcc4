/* Fills free slots. Each takes a task from the first job in turn that has one eligible there. A job
 * whose task does not fit yet reserves what it needs, and later jobs get only the rest. */
#include "jobmanager/core/schedule/dispatch.h"
#include "jobmanager/core/schedule/balance.h"
#include "jobmanager/core/schedule/leases.h"
#include "jobmanager/core/schedule/locality.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/prefetch.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queues/changes.h"
#include "jobmanager/core/schedule/queues/queue_scan.h"
#include "jobmanager/core/schedule/queues/ready_queues.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/schedule/slotless.h"
#include "jobmanager/core/schedule/together_start.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/attempts/raised_memory.h"
#include "jobmanager/core/tasks/workers/resources.h"

typedef enum {
    TURN_PASSED,
    TURN_TAKEN,
    TURN_KEEPS_ALL,
} turn_t;

/* If the job's next task has been given more memory than is free, that is reserved for it. */
static bool raised_memory_awaited(core_t *core, job_t *job, worker_t *worker, reserved_t *reserved)
{
    const span_t *next = job->has_raised_memory ? span_for_worker(core, job, worker, false) : NULL;
    uint32_t raised = next ? raised_memory_now(core, job, &next->row) : 0;

    if (!raised || raised_memory_fits(worker, raised, reserved))
        return false;
    reserved->memory += raised * MIB;
    job->queued->reserving = true;
    return true;
}

static turn_t job_take_turn(core_t *core, queue_scan_t *scan, job_t *job, worker_t *worker,
                            reserved_t *reserved, uint32_t sharers)
{
    if (job_runs_together(job))
        return job_keeps_all(core, job) ? TURN_KEEPS_ALL : TURN_PASSED;

    uint32_t most = resources_room(core, worker, job, reserved);

    if (most == 0) {
        queue_scan_reserve(core, scan, job, worker, reserved);
        return TURN_PASSED;
    }
    if (raised_memory_awaited(core, job, worker, reserved))
        return TURN_PASSED;

    bool moves_data = job_moves_data(core, job);

    if (!moves_data && balance_declines(core, job, worker))
        return TURN_PASSED;
    most = MIN(most, job_room(job));
    if (sharers)
        most = MIN(most, howmany(job_backlog(job), sharers));
    if (queue_scan_is_contested(core, job) || balance_is_near_end(core, job, worker))
        most = 1;
    if (moves_data)
        return locality_assign(core, scan, job, worker, most, reserved) ? TURN_TAKEN : TURN_PASSED;
    return assign_tasks(core, job, worker, most, reserved) ? TURN_TAKEN : TURN_PASSED;
}

static bool turn_give(core_t *core, worker_t *worker, uint32_t sharers)
{
    queue_scan_t scan = queue_scan_start(core);
    reserved_t reserved = {0};
    turn_t turn = TURN_PASSED;
    job_t *job;

    while (turn == TURN_PASSED && worker_free_slots(worker) > reserved.cpus &&
           (job = queue_scan_next_for(core, &scan, worker)))
        turn = job_take_turn(core, &scan, job, worker, &reserved, sharers);
    return turn == TURN_TAKEN;
}

/* With `sharers`, takes only its share of one job, so that a small job spreads over machines. */
static bool slots_fill(core_t *core, worker_t *worker, uint32_t sharers)
{
    bool taken = false;

    while (!(taken && sharers) && turn_give(core, worker, sharers)) {
        taken = worker_listed(core, worker)->progressing = true;
        worker_list_set(core, WORKERS_TO_FILL, worker, true);
    }
    worker_relist(core, worker);
    return taken;
}

static bool offers_remain(core_t *core)
{
    ready_queue_t *queue;

    while ((queue = LIST_FIRST(&core->scheduler->offered)) && !ready_queue_may_start(core, queue))
        ready_queue_set_offered(core, queue, false);
    return queue != NULL;
}

/* What is not on offer, idle workers have passed before. So the round ends with the offers. */
static bool idle_offer(core_t *core, bool sharing)
{
    uint32_t left = idle_count(core);
    worker_t *worker, *next;
    bool taken = false;

    for (worker = worker_list_next(core, WORKERS_IDLE, NULL); worker; worker = next) {
        next = worker_list_next(core, WORKERS_IDLE, worker);
        if (!offers_remain(core))
            break;
        taken |= slots_fill(core, worker, sharing ? left-- : 0);
    }
    return taken;
}

static void offers_take_up(core_t *core)
{
    scheduler_t *self = core->scheduler;
    ready_queue_t *queue;

    changes_apply(core);
    if (self->offer_all && idle_count(core) > 0)
        RB_FOREACH (queue, ready_queue_turns, &self->turns)
            ready_queue_set_offered(core, queue, true);
    self->offer_all = false;
    self->fruitless_offers = 0;
    if (offers_remain(core)) {
        balance_order_idle(core);
        locality_order_idle(core);
    }
    if (idle_offer(core, true))
        idle_offer(core, false);
    while ((queue = LIST_FIRST(&self->offered)))
        ready_queue_set_offered(core, queue, false);
}

/* For the jobs that are not handed out slot by slot. The slots that a start leaves over go to the
 * jobs next in line, so it returns true once it has started one job's tasks together. */
static bool unslotted_dispatch(core_t *core)
{
    queued_job_t *queued, *next;

    RB_FOREACH_SAFE (queued, unslotted_jobs, &core->scheduler->unslotted, next) {
        if (queued->job->needs->slotless) {
            slotless_dispatch(core, queued->job);
        } else if (idle_count(core) > 0 && together_start(core, queued->job)) {
            wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
            return true;
        }
    }
    return false;
}

void dispatch(core_t *core)
{
    const scheduler_t *self = core->scheduler;
    worker_t *worker = worker_list_next(core, WORKERS_TO_FILL, NULL);

    if (!core_starts_tasks(core) || (!self->offer_all && LIST_EMPTY(&self->offered) && !worker))
        return;
    offers_take_up(core);
    for (worker = NULL; (worker = worker_list_next(core, WORKERS_TO_FILL, worker));)
        slots_fill(core, worker, 0);
    for (bool started = true; started; offers_take_up(core))
        started = unslotted_dispatch(core);
    prefetch_rebalance(core);
    while ((worker = worker_list_next(core, WORKERS_TO_FILL, NULL))) {
        listed_worker_t *listed = worker_listed(core, worker);

        worker_list_set(core, WORKERS_TO_FILL, worker, false);
        if (listed->progressing && !listed->retracting)
            worker_prefetch(core, worker);
        listed->progressing = false;
    }
}
