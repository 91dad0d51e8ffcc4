/* What each wake-up means for the ready queues and the lists of workers. Nothing is handed out
 * here. */
#include "jobmanager/core/schedule/queues/changes.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queues/ready_queues.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/wakeups.h"

#include <stdlib.h>

/* A recovery leaves a wake-up for each job, and that much room is not needed again. */
#define WAKEUPS_KEPT 65536

static void on_cluster_change(core_t *core, wake_reason_t reason)
{
    worker_t *worker;

    if (reason == WAKE_ROOM)
        core->scheduler->offer_all = true;
    else
        while ((worker = worker_list_next(core, WORKERS_OVERFULL, NULL)))
            worker_retract(core, worker);
}

static void on_job_change(core_t *core, wake_reason_t reason, job_t *job)
{
    if (reason == WAKE_JOB_DUE && job->queued)
        job->queued->declined = false;
    if (reason == WAKE_JOB_NOT_READY)
        job_dequeue(core, job);
    else if (reason == WAKE_JOB_SHARE)
        job_share_renew(job);
    else
        job_offer(core, job);
}

/* Idle workers may have left tasks to one that has gone, and a new one may make room for
 * tasks that start together or take no slot. */
static void on_connection(core_t *core, worker_t *worker, bool joined)
{
    core->scheduler->ranked_until = 0;
    worker_listed(core, worker)->retracting &= !joined;
    if (joined ? !RB_EMPTY(&core->scheduler->unslotted) : idle_count(core) > 0)
        wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
}

static void on_report(core_t *core, worker_t *worker, bool handed_back)
{
    listed_worker_t *listed = worker_listed(core, worker);

    listed->fetches_until = worker->held ? listed->fetches_until : 0;
    listed->progressing &= !handed_back;
    listed->retracting &= !handed_back && worker_has_queue(worker);
}

static void on_worker_change(core_t *core, wakeup_t wakeup)
{
    worker_t *worker = wakeup.worker;

    if (wakeup.reason == WAKE_WORKER_HAS_INPUTS) {
        worker_list_set(core, WORKERS_WITH_INPUTS, worker, true);
        return;
    }
    if (wakeup.reason == WAKE_WORKER_BARRED) {
        worker_retract(core, worker);
        return;
    }
    if (wakeup.reason == WAKE_WORKER_JOINED || wakeup.reason == WAKE_WORKER_LEFT)
        on_connection(core, worker, wakeup.reason == WAKE_WORKER_JOINED);
    else if (wakeup.reason == WAKE_WORKER_REPORTED)
        on_report(core, worker, wakeup.count > 0);
    worker_relist(core, worker);
    worker_list_set(core, WORKERS_TO_FILL, worker, worker_takes_tasks(worker));
}

/* Tasks that come back unasked show that too many were prefetched. The limit then creeps up. */
static void on_tasks_change(core_t *core, wakeup_t wakeup, job_t *job)
{
    job_worker_t *job_worker = job_worker_find(job, wakeup.worker);
    listed_worker_t *listed = worker_listed(core, wakeup.worker);

    if (wakeup.reason == WAKE_TASKS_RETURNED) {
        if (job_worker && !listed->retracting)
            job_worker->prefetch_limit = MAX(wakeup.count / 2, 2 * wakeup.worker->row.slots);
        return;
    }
    if (job_worker && job_worker->prefetch_limit)
        job_worker->prefetch_limit += (wakeup.count + 7) / 8;
    listed->progressing |= wakeup.count > 0;

    /* Where many workers idle, the job's next alarm is soon enough. */
    if (job_is_declined(job) && idle_count(core) <= RANKED_KEPT)
        job_offer(core, job);
}

void changes_apply(core_t *core)
{
    job_t *job = NULL; /* the last one named, which the next wake-up often names again */

    for (size_t i = 0; i < core->wakeups.count; i++) {
        wakeup_t wakeup = core->wakeups.at[i];

        if (wakeup.job && !(job && job->row.id == wakeup.job))
            job = job_find(core, wakeup.job);
        if (wakeup.job && !job)
            continue;
        if (wakeup.job && wakeup.worker)
            on_tasks_change(core, wakeup, job);
        else if (wakeup.job)
            on_job_change(core, wakeup.reason, job);
        else if (wakeup.worker)
            on_worker_change(core, wakeup);
        else
            on_cluster_change(core, wakeup.reason);
    }
    core->wakeups.count = 0;
    if (core->wakeups.capacity > WAKEUPS_KEPT) {
        free(core->wakeups.at);
        core->wakeups.at = NULL;
        core->wakeups.capacity = 0;
    }
}
