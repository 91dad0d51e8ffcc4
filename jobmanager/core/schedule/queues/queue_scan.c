/* Whose turn it is. By priority and then age; under fair scheduling, user by user from the one with
 * the least use. Where a group's turn comes, its members go by who has least for their weight. */
#include "jobmanager/core/schedule/queues/queue_scan.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queues/changes.h"
#include "jobmanager/core/schedule/queues/ready_queues.h"
#include "jobmanager/core/state/homes.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/usage.h"
#include "jobmanager/core/tasks/workers/eligibility.h"
#include "jobmanager/core/tasks/workers/resources.h"

#define JOBS_EXAMINED 8
/* When so many workers leave a task to its home, the rest would too. */
#define FRUITLESS_OFFERS 16

queue_scan_t queue_scan_start(core_t *core)
{
    changes_apply(core);
    return (queue_scan_t){
        .serial = ++core->scheduler->scan_serial,
        .unopened = core->settings.fair ? NULL : RB_MIN(ready_queue_turns, &core->scheduler->turns),
    };
}

static user_queues_t *user_next(core_t *core, uint64_t serial)
{
    user_queues_t *own, *best = NULL;
    double least = 0;

    TAILQ_FOREACH (own, &core->scheduler->active_users, in_active) {
        if (own->passed_in == serial)
            continue;

        double score = usage_score(core, own->user);

        if (!best || score < least) {
            best = own;
            least = score;
        }
    }
    if (best)
        best->passed_in = serial;
    return best;
}

static ready_queue_t *ready_queue_next(core_t *core, queue_scan_t *scan)
{
    ready_queue_t *open = RB_MIN(open_ready_queues, &scan->open);

    if (!open && !scan->unopened && core->settings.fair &&
        (scan->user = user_next(core, scan->serial)))
        scan->unopened = RB_MIN(own_ready_queues, &scan->user->queues);

    ready_queue_t *queue = scan->unopened;

    if (open && (!queue || turn_order(open->next, queue->first) < 0))
        return RB_REMOVE(open_ready_queues, &scan->open, open);
    if (queue) {
        queue->next = queue->first;
        scan->unopened = scan->user ? RB_NEXT(own_ready_queues, NULL, queue)
                                    : RB_NEXT(ready_queue_turns, NULL, queue);
    }
    return queue;
}

job_t *queue_scan_next(core_t *core, queue_scan_t *scan)
{
    ready_queue_t *queue = scan->current;

    if (scan->member && (scan->member = RB_NEXT(job_shares, NULL, scan->member)))
        return scan->member->job;
    if (queue && (queue->next = RB_NEXT(queued_jobs, NULL, queue->next)))
        RB_INSERT(open_ready_queues, &scan->open, queue);
    scan->current = queue = ready_queue_next(core, scan);
    if (!queue || RB_EMPTY(&queue->shares))
        return queue ? queue->next->job : NULL;
    scan->current = NULL;
    scan->member = RB_MIN(job_shares, &queue->shares);
    return scan->member->job;
}

/* Whether giving it a task may change whose turn is next. */
bool queue_scan_is_contested(const core_t *core, const job_t *job)
{
    struct job_shares *shares = &job->queued->queue->shares;

    return (core->settings.fair && core->scheduler->active_count > 1) ||
           RB_MIN(job_shares, shares) != RB_MAX(job_shares, shares);
}

/* Whether the job that the scan gave last has no task for that worker's slots. If the rest of
 * its ready queue has none for the same reason, the scan leaves them out. */
bool queue_scan_passes(core_t *core, queue_scan_t *scan, job_t *job, worker_t *worker)
{
    const ready_queue_t *queue = scan->current;

    if (!job->needs->slotless && job_has_task_for(core, job, worker))
        return false;
    if (queue && (job->needs->slotless || owner_room(job) == 0 || !worker_serves(worker, job) ||
                  resources_lacking(core, worker, &queue->least)))
        scan->current = NULL;
    return true;
}

job_t *queue_scan_next_for(core_t *core, queue_scan_t *scan, worker_t *worker)
{
    job_t *job;

    while ((job = queue_scan_next(core, scan)) && queue_scan_passes(core, scan, job, worker))
        continue;
    return job;
}

/* For the job that the scan gave last. One reservation does for those in its ready queue that
 * wait for the same, as it does for the rest of its own tasks. */
void queue_scan_reserve(core_t *core, queue_scan_t *scan, job_t *job, worker_t *worker,
                        reserved_t *reserved)
{
    const ready_queue_t *queue = scan->current;

    job->queued->reserving = true;
    if (resources_reserve(core, worker, job, reserved) && queue &&
        resources_spare(core, worker, &queue->least, reserved) == 0)
        scan->current = NULL;
}

static bool job_may_start(const core_t *core, job_t *job)
{
    const span_t *waiting = RB_MIN(waiting_tree, &job->waiting);

    if (core->scheduler->fruitless_offers >= FRUITLESS_OFFERS && job_is_declined(job) &&
        job_queued_at_homes(job) >= job_backlog(job))
        return false;
    return !job_is_unslotted(job) && job_room(job) > 0 &&
           (job->row.cursor <= job->row.total || waiting->row.ready_at <= core->now.steady) &&
           resources_shared_room(core, job->needs, true) > 0;
}

/* False only if no worker's free slot could get a task from it. */
bool ready_queue_may_start(const core_t *core, ready_queue_t *queue)
{
    queued_job_t *queued = queue->first;
    const job_t *job = queued->job;

    if (!job_shares_by_weight(job) && (job_is_unslotted(job) || owner_room(job) == 0 ||
                                       resources_shared_room(core, job->needs, true) == 0))
        return false;
    for (int i = 0; queued && i < JOBS_EXAMINED && !job_may_start(core, queued->job); i++)
        queued = RB_NEXT(queued_jobs, NULL, queued);
    return queued != NULL;
}
