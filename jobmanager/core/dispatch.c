/* Fills free slots. Each takes a task from the first job in the queue scan that has one eligible
 * there. A job whose task does not fit yet reserves what it needs, and later jobs get only the
 * rest. */
#include "jobmanager/core/dispatch.h"
#include "jobmanager/core/pace.h"
#include "jobmanager/core/queue_scan.h"

void worker_relist(core_t *core, worker_t *worker)
{
    worker_list_set(core, WORKERS_IDLE, worker, worker_free_slots(worker) > 0);
    worker_list_set(core, WORKERS_OVERFULL, worker,
                    worker->peer && worker_has_queue(worker) && !worker->retracting);
}

void worker_reconsider(core_t *core, worker_t *worker)
{
    worker_relist(core, worker);
    worker_list_set(core, WORKERS_HUNGRY, worker, worker_takes_tasks(worker));
}

typedef enum {
    TURN_PASSED,
    TURN_TAKEN,
    TURN_KEEPS_ALL,
} turn_t;

static bool job_keeps_all(core_t *core, job_t *job)
{
    bool keeps =
        job_runs_together(job) && together_is_due(core, job) && together_is_feasible(core, job);

    job->reserving |= keeps;
    return keeps;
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
    if (balance_declines(core, job, worker))
        return TURN_PASSED;
    most = MIN(most, job_room(job));
    if (sharers)
        most = MIN(most, howmany(job_backlog(job), sharers));
    if (queue_scan_is_contested(core, job) || balance_is_near_end(core, job, worker))
        most = 1;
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

/* What the reservations of the jobs ahead leave for one whose tasks start together. */
uint32_t dispatch_room_left(core_t *core, job_t *job, worker_t *worker)
{
    queue_scan_t scan = queue_scan_start(core);
    reserved_t reserved = {0};

    if (!worker_may_run(core, worker, job))
        return 0;
    for (job_t *ahead; worker_free_slots(worker) > reserved.cpus &&
                       (ahead = queue_scan_next(core, &scan)) && ahead != job;) {
        if (queue_scan_passes(core, &scan, ahead, worker))
            continue;
        if (job_keeps_all(core, ahead))
            return 0;
        if (!job_runs_together(ahead) && resources_room(core, worker, ahead, &reserved) == 0)
            queue_scan_reserve(core, &scan, ahead, worker, &reserved);
    }
    return resources_room(core, worker, job, &reserved);
}

/* With `sharers`, takes only its share of one job, so that a small job spreads over machines. */
static bool slots_fill(core_t *core, worker_t *worker, uint32_t sharers)
{
    bool taken = false;

    while (!(taken && sharers) && turn_give(core, worker, sharers)) {
        taken = worker->flowing = true;
        worker_list_set(core, WORKERS_HUNGRY, worker, true);
    }
    worker_relist(core, worker);
    return taken;
}

static bool offers_remain(core_t *core)
{
    ready_queue_t *ready_queue;

    while ((ready_queue = LIST_FIRST(&core->offered)) && !ready_queue_may_start(core, ready_queue))
        ready_queue_set_offered(core, ready_queue, false);
    return ready_queue != NULL;
}

/* What is not on offer, idle workers have passed before. So the round ends with the offers. */
static bool idle_offer(core_t *core, bool sharing)
{
    uint32_t left = core->list_sizes[WORKERS_IDLE];
    worker_t *worker, *next;
    bool taken = false;

    TAILQ_FOREACH_SAFE (worker, &core->lists[WORKERS_IDLE], links[WORKERS_IDLE].entry, next) {
        if (!offers_remain(core))
            break;
        taken |= slots_fill(core, worker, sharing ? left-- : 0);
    }
    return taken;
}

static void offer_take_up(core_t *core)
{
    ready_queue_t *ready_queue;

    if (core->offer && core->list_sizes[WORKERS_IDLE] > 0)
        RB_FOREACH (ready_queue, ready_queue_turns, &core->ready_queues)
            ready_queue_set_offered(core, ready_queue, true);
    core->offer = false;
    if (offers_remain(core))
        balance_order_idle(core);
    if (idle_offer(core, true))
        idle_offer(core, false);
    while ((ready_queue = LIST_FIRST(&core->offered)))
        ready_queue_set_offered(core, ready_queue, false);
}

void dispatch(core_t *core)
{
    struct worker_queue *hungry = &core->lists[WORKERS_HUNGRY];
    worker_t *worker;

    if (core->cluster.paused || core->disk != DISK_FINE ||
        (!core->offer && LIST_EMPTY(&core->offered) && TAILQ_EMPTY(hungry)))
        return;
    offer_take_up(core);
    TAILQ_FOREACH (worker, hungry, links[WORKERS_HUNGRY].entry)
        slots_fill(core, worker, 0);
    for (bool started = true; started; offer_take_up(core))
        started = apart_dispatch(core);
    prefetch_rebalance(core);
    while ((worker = TAILQ_FIRST(hungry))) {
        worker_list_set(core, WORKERS_HUNGRY, worker, false);
        if (worker->flowing && !worker->retracting)
            worker_prefetch(core, worker);
        worker->flowing = false;
    }
}
