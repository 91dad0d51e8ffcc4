/* With --speculate, a straggler is also started on an idle worker. */
#include "jobmanager/core/schedule/speculation.h"
#include "jobmanager/core/schedule/leases.h"
#include "jobmanager/core/schedule/placement.h"
#include "jobmanager/core/schedule/queues/changes.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/attempts/speculative.h"
#include "jobmanager/core/tasks/spans.h"
#include "jobmanager/core/tasks/workers/eligibility.h"

#define STRAGGLING 1.5
#define YOUNGEST_STRAGGLER SECOND
#define IDLE_EXAMINED 64

static worker_t *idle_fastest(core_t *core, job_t *job, const worker_t *but)
{
    worker_t *idle = worker_list_next(core, WORKERS_IDLE, NULL);
    worker_t *best = NULL;

    for (int i = 0; idle && i < IDLE_EXAMINED;
         i++, idle = worker_list_next(core, WORKERS_IDLE, idle))
        if (idle != but && worker_may_run(core, idle, job) &&
            (!best || expected_task_time(job, idle) < expected_task_time(job, best)))
            best = idle;
    return best;
}

static void straggler_duplicate(core_t *core, job_t *job, worker_t *worker,
                                const running_t *running)
{
    double age = (double)(core->now.wall - running->started_at);
    double expected = expected_task_time(job, worker);
    range_t task = {running->task, running->task};
    worker_t *idle = age > YOUNGEST_STRAGGLER ? idle_fastest(core, job, worker) : NULL;
    span_row_t part;

    if (!idle || !lease_find(job, worker, running->attempt, &task, &part) || part.speculated ||
        part.raised_memory || part.state != SPAN_LEASED ||
        (age < STRAGGLING * expected &&
         expected - age < STRAGGLING * expected_task_time(job, idle)))
        return;
    part.speculated = true;
    span_put(core, job, part);
    part.attempt++;
    speculative_attempt_add(job, idle, part.first, part.attempt);
    assign_send(core, job, idle, &part);
    worker_relist(core, idle);
}

void speculation_start(core_t *core, job_t *job)
{
    job_worker_t *job_worker;

    changes_apply(core);
    if (!job->plain || job->work == 0 || job_backlog(job) > 0 || !job_may_run(job) ||
        job_room(job) == 0 || !core_starts_tasks(core))
        return;
    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers)
        for (size_t i = 0; i < job_worker->worker->running.count; i++)
            if (job_worker->worker->running.at[i].job == job->row.id && job_room(job) > 0)
                straggler_duplicate(core, job, job_worker->worker,
                                    &job_worker->worker->running.at[i]);
}
