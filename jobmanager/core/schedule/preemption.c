/* Where the admin allows it, a job that has waited its turn ends tasks that it outranks. They go
 * back to the queue and use no retry. */
#include "jobmanager/core/schedule/preemption.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queues/queue_scan.h"
#include "jobmanager/core/schedule/together_start.h"
#include "jobmanager/core/state/allocations.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/spans.h"
#include "jobmanager/core/tasks/usage.h"
#include "jobmanager/core/tasks/workers/eligibility.h"
#include "jobmanager/core/tasks/workers/resources.h"

#define REVIEW_INTERVAL SECOND
#define RECALLS_PER_REVIEW 256

/* Under fair shares, only while the other user would still have as much as this one, and
 * would not be given the slot straight back. */
static bool job_outranks(core_t *core, const job_t *job, const job_t *other)
{
    if (other->options->at_most_once || other->needs->slotless || job_runs_together(other))
        return false;
    if (!core->settings.fair || job->user == other->user)
        return job->options->priority > other->options->priority;

    double recalled = core->recalled;

    if (usage_score(core, job->user) + recalled * job_task_charge(job) / job->user->weight >=
        usage_score(core, other->user) -
            (recalled + 1) * job_task_charge(other) / other->user->weight)
        return false;
    return ((double)other->user->cpus - recalled - other->needs->cpus) / other->user->weight >=
           ((double)job->user->cpus + recalled + job->needs->cpus) / job->user->weight;
}

/* The lowest priority, and then the youngest, which loses least. */
static job_t *victim_find(core_t *core, const job_t *job, const worker_t *worker,
                          span_row_t *victim, uint32_t *cpus)
{
    job_t *best = NULL;
    int64_t youngest = 0;

    *cpus = worker_free_slots(worker);
    for (size_t i = 0; i < worker->running.count; i++) {
        const running_t *running = &worker->running.at[i];
        job_t *other = job_find(core, running->job);
        range_t task = {running->task, running->task};
        span_row_t part;

        if (!other || !lease_find(other, worker, running->attempt, &task, &part) ||
            part.state != SPAN_LEASED || !job_outranks(core, job, other))
            continue;
        *cpus += other->needs->cpus;

        bool helps = !resources_scarce(core, worker, job) || (job_wants_gpus(job) && part.gpus) ||
                     (job->needs->memory && other->needs->memory) ||
                     (job->needs->n_resources && other->needs->n_resources);
        int32_t priority = other->options->priority;

        if (helps && (!best || priority < best->options->priority ||
                      (priority == best->options->priority && running->started_at > youngest))) {
            best = other;
            youngest = running->started_at;
            *victim = part;
        }
    }
    return best;
}

/* Returns how many more tasks it made room for. Members have counted the free slots already. */
static uint32_t room_make(core_t *core, job_t *job, worker_t *worker, uint32_t wanted)
{
    uint32_t freed = resources_scarce(core, worker, job) ? 0 : worker_free_slots(worker);
    uint32_t counted = job_runs_together(job) ? freed / job->needs->cpus : 0;
    uint32_t most = MIN(counted + wanted, job->options->per_machine ?: UINT32_MAX);
    uint32_t cpus, recalls = 0;
    span_row_t victim;
    job_t *other;

    while (freed / job->needs->cpus < most &&
           (other = victim_find(core, job, worker, &victim, &cpus)) &&
           (recalls > 0 || cpus >= job->needs->cpus)) {
        lease_recall(core, other, victim);
        outbox_notice(core, false, "task %u of job %lu gives way to job %lu", victim.first,
                      victim.job, job->row.id);
        freed += other->needs->cpus;
        recalls++;
    }
    return recalls ? howmany(freed, job->needs->cpus) - counted : 0;
}

/* Room would go to the first job that can use it. NULL if that one needs none made. */
static job_t *job_in_want(core_t *core, worker_t *worker)
{
    queue_scan_t scan = queue_scan_start(core);
    job_t *job = worker_takes_tasks(worker) ? queue_scan_next_for(core, &scan, worker) : NULL;

    if (job && job_runs_together(job))
        return job_keeps_all(core, job) ? job : NULL;
    return job && resources_room(core, worker, job, NULL) == 0 ? job : NULL;
}

static uint32_t tasks_without_room(core_t *core, job_t *job)
{
    uint32_t tasks = MIN(job_backlog(job), job_room(job));
    uint32_t with_room = job_runs_together(job) ? together_room(core, job) : 0;

    return MIN(tasks - MIN(tasks, with_room), RECALLS_PER_REVIEW);
}

/* For one job at a time. Nothing more is ended until the last ones have gone, and their slots have
 * been handed out. */
static void on_review(core_t *core, alarm_t *alarm)
{
    const job_t *chosen = NULL;
    uint32_t wanted = 0, made = 0;
    worker_t *worker;

    (void)alarm;
    if (!core->settings.preemption || core->recalled || !core_starts_tasks(core))
        return;
    RB_FOREACH (worker, worker_peers, &core->worker_peers) {
        job_t *job = job_in_want(core, worker);

        if (!job || (made && job != chosen))
            continue;
        if (job != chosen)
            wanted = tasks_without_room(core, job);
        chosen = job;
        made += room_make(core, job, worker, wanted - MIN(made, wanted));
    }
}

void preemption_watch(core_t *core)
{
    if (core->settings.preemption && !core->scheduler->preemption.serial && core->ready_jobs)
        alarm_set(core, &core->scheduler->preemption, core->now.steady + REVIEW_INTERVAL,
                  on_review);
}
