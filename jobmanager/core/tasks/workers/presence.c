/* A worker keeps its tasks for as long as its lease is renewed, connected or not. One that stays
 * silent for that long has lost them. */
#include "jobmanager/core/tasks/workers/presence.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/sources.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/attempts/attempts.h"
#include "jobmanager/core/tasks/attempts/speculative.h"
#include "jobmanager/core/tasks/held/held_losses.h"
#include "jobmanager/core/tasks/spans.h"
#include "jobmanager/core/tasks/workers/forgetting.h"

/* A live worker whose connection was closed is back at once. */
#define LEASE_AFTER_CLOSE (5 * SECOND)

void running_clear(core_t *core, worker_t *worker)
{
    for (size_t i = 0; i < worker->running.count; i++) {
        job_t *job = job_find(core, worker->running.at[i].job);

        if (job)
            job->running--;
    }
    core->running -= (uint32_t)worker->running.count;
    worker->running.count = 0;
    worker->long_running = 0;
}

void running_add(core_t *core, worker_t *worker, const Pb__RunningTask *task)
{
    job_t *job = job_find(core, task->job);
    range_t range = {task->task, task->task};
    int64_t age = (int64_t)MIN(task->started, DURATION_LIMIT);
    span_row_t part;

    if (job && speculative_attempt_find(job, worker, task->task, task->attempt))
        return;

    /* It has yet to hear that it should end this one, which meanwhile keeps what it took. */
    if (!job || !lease_find(job, worker, task->attempt, &range, &part)) {
        worker->dying++;
        return;
    }
    VECTOR_PUSH(worker->running,
                (running_t){task->job, task->task, task->attempt, core->now.wall - age});
    worker->long_running += age > LONG_RUNNING && !job->needs->slotless;
    job->running++;
    core->running++;
}

void session_close(core_t *core, worker_t *worker)
{
    if (!worker->peer)
        return;
    RB_REMOVE(worker_peers, &core->worker_peers, worker);
    core->connected--;
    core->connected_slots -= worker->row.slots;
    worker->peer = 0;
    sources_on_session_end(core, worker);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_LEFT, .worker = worker});
}

bool worker_is_revoked(core_t *core, const worker_t *worker)
{
    const known_key_t *key = key_find(core, &worker->row.key);

    return key && key->row.revoked;
}

void worker_leave(core_t *core, worker_t *worker, presence_t how, const char *why)
{
    worker_row_t row = worker->row;

    session_close(core, worker);
    if (row.presence != WORKER_PRESENT)
        return;
    outbox_notice(core, how == WORKER_LOST, "%s", why);
    if (how == WORKER_LOST && !worker_is_revoked(core, worker) && !worker_sleeps(worker))
        outbox_raise(core, EVENT_WORKER_LOST, NULL);
    attempts_lose(core, worker, how == WORKER_LOST, why);
    held_on_worker_gone(core, worker);
    running_clear(core, worker);
    alarm_clear(core, &worker->lease);
    row.presence = how;
    row.left_at = core->now.wall;
    worker_record(core, row);
    forgetting_expect(core, worker);
}

static void on_lease_end(core_t *core, alarm_t *alarm)
{
    worker_t *worker = CONTAINER_OF(alarm, worker_t, lease);

    worker_leave(core, worker, WORKER_LOST,
                 arena_format(outbox_arena(core), "worker %s %s", worker->row.name,
                              worker_sleeps(worker) ? "has gone to sleep"
                                                    : "was lost: it stopped answering"));
}

void worker_renew_lease(core_t *core, worker_t *worker)
{
    worker->heard_at = core->now.wall;
    alarm_set(core, &worker->lease, core->now.steady + core->settings.worker_lease, on_lease_end);
}

void worker_leases_extend(core_t *core, int64_t by)
{
    for (size_t i = 0; i < core->workers.count; i++) {
        alarm_t *lease = &core->workers.at[i]->lease;

        if (lease->serial)
            alarm_set(core, lease, lease->at + by, on_lease_end);
    }
}

void worker_on_disconnect(core_t *core, worker_t *worker)
{
    session_close(core, worker);
    alarm_set(core, &worker->lease, MIN(worker->lease.at, core->now.steady + LEASE_AFTER_CLOSE),
              on_lease_end);
}
