#include "jobmanager/core/schedule/waking.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/queues/queue_scan.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/workers/eligibility.h"
#include "jobmanager/core/tasks/workers/presence.h"
#include "jobmanager/core/tasks/workers/resources.h"

#include <stdlib.h>

#define REVIEW_INTERVAL (3 * SECOND)
#define WAKING_TAKES MINUTE /* after which others are woken in its place */
#define NEXT_TRY_AFTER (15 * MINUTE)
#define OWNERS_SLEEP_LASTS HOUR /* so that a PC does not wake as its owner leaves */
#define JOBS_LOOKED_AT 1000
#define THURSDAY (4 * DAY) /* the epoch was one */

typedef VECTOR(worker_t *) workers_t;

static bool hours_are_open(const Pb__Power *power, int64_t wall)
{
    int64_t minute = (wall + THURSDAY) % (7 * DAY) / MINUTE;
    size_t changes = 0;

    while (changes < power->n_hours && power->hours[changes] <= minute)
        changes++;
    return power->n_hours == 0 || changes % 2 == 1;
}

static bool may_be_woken(core_t *core, const worker_t *worker)
{
    int64_t since_try = core->now.steady - worker->woken_at;

    if (worker->row.presence != WORKER_LOST || !worker_sleeps(worker) || worker->row.drained ||
        worker_is_revoked(core, worker) ||
        (worker->woken_at && since_try > WAKING_TAKES && since_try < NEXT_TRY_AFTER))
        return false;
    return hours_are_open(worker->node->power, core->now.wall) &&
           (worker->node->power->sleep != PB__POWER__SLEEP__ASKED ||
            core->now.wall - worker->row.left_at > OWNERS_SLEEP_LASTS);
}

/* A shared one, since a user's could claim any network and send nothing. */
static const worker_t *neighbour_find(core_t *core, const Pb__Interface *target)
{
    worker_t *worker;

    RB_FOREACH (worker, worker_peers, &core->worker_peers) {
        const Pb__Power *power = worker->node->power;

        for (size_t i = 0; power && !power->sleep && !worker->row.scope && i < power->n_interfaces;
             i++)
            if (((power->interfaces[i]->address ^ target->address) & target->mask) == 0)
                return worker;
    }
    return NULL;
}

/* Broadcasts do not cross routers, so a worker on that network sends the packet too. */
static void worker_wake(core_t *core, worker_t *worker, const job_t *job)
{
    const Pb__Power *power = worker->node->power;

    if (!worker->woken_at || core->now.steady - worker->woken_at >= NEXT_TRY_AFTER) {
        worker->woken_at = core->now.steady;
        outbox_notice(core, false, "waking worker %s for job %lu", worker->row.name, job->row.id);
    }
    for (size_t i = 0; i < power->n_interfaces; i++) {
        Pb__Interface *target = wire_copy(outbox_arena(core), power->interfaces[i]);
        const worker_t *neighbour = neighbour_find(core, target);

        VECTOR_PUSH(core->batch->wakes, target);
        if (neighbour)
            outbox_outgoing(core, (reply_to_t){.peer = neighbour->peer}, PB__MESSAGE__BODY_WAKE)
                ->message->wake->interface = target;
    }
}

/* Takes them out of `sleepers`. */
static void job_wake_for(core_t *core, job_t *job, workers_t *sleepers)
{
    int64_t tasks = MIN(MAX(job_backlog(job), job->options->together_min), job_room(job));

    for (size_t i = sleepers->count; tasks > 0 && i-- > 0;) {
        worker_t *worker = sleepers->at[i];

        if (!worker_suits(core, worker, job))
            continue;
        tasks -= resources_capacity(core, worker, job);
        worker_wake(core, worker, job);
        sleepers->at[i] = sleepers->at[--sleepers->count];
    }
}

static void on_review(core_t *core, alarm_t *alarm)
{
    workers_t sleepers = {0};
    queue_scan_t scan = queue_scan_start(core);
    job_t *job;

    (void)alarm;
    for (size_t i = 0; core->ready_jobs && !core->cluster.paused && i < core->workers.count; i++)
        if (may_be_woken(core, core->workers.at[i]))
            VECTOR_PUSH(sleepers, core->workers.at[i]);
    for (int i = 0; sleepers.count && i < JOBS_LOOKED_AT && (job = queue_scan_next(core, &scan));
         i++)
        job_wake_for(core, job, &sleepers);
    free(sleepers.at);
    waking_review_soon(core);
}

void waking_review_soon(core_t *core)
{
    if (core->settings.wakes_workers)
        alarm_set(core, &core->waking, core->now.steady + REVIEW_INTERVAL, on_review);
    else
        alarm_clear(core, &core->waking);
}
