/* How long a job still needs. */
#include "jobmanager/core/schedule/explain/time_left.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queues/queue_scan.h"
#include "jobmanager/core/schedule/queues/ranking.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/workers/eligibility.h"

#include <math.h>

#define JOBS_AHEAD_COUNTED 32
#define JOB_WORKERS_COUNTED 64

static double work_left(const job_t *job)
{
    double each =
        job->task_time && job->task_time < WORTH_TIMING ? (double)job->task_time : job->work;
    uint32_t unended = job->row.total - job_ended_tasks(job);

    return each * job->needs->cpus * (unended - MIN(job->running, unended) / 2.0);
}

/* The longest that one of its running tasks still needs, and the speed of all that it holds. */
static double running_survey(core_t *core, job_t *job, double *speed)
{
    double longest = 0;
    uint32_t seen = 0, counted = 0;
    job_worker_t *job_worker;

    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers) {
        const worker_t *worker = job_worker->worker;

        if (++seen > JOB_WORKERS_COUNTED)
            break;
        counted += job_worker->held;
        if (!worker->peer)
            continue;
        *speed += MIN(job_worker->held * job->needs->cpus, worker->row.slots) *
                  speed_beside_load(job, worker, worker->outside_load);
        for (size_t i = 0; i < worker->running.count; i++)
            if (worker->running.at[i].job == job->row.id)
                longest = fmax(longest, running_time_left(core, worker, &worker->running.at[i]));
    }
    *speed *= counted ? (double)job->leased / counted : 0;
    return longest;
}

static bool has_worker(core_t *core, job_t *job)
{
    job_worker_t *known = RB_MIN(job_worker_tree, &job->job_workers);

    if (known && worker_takes_tasks(known->worker) && worker_may_run(core, known->worker, job))
        return true;
    for (size_t i = 0; i < core->workers.count; i++)
        if (worker_takes_tasks(core->workers.at[i]) &&
            worker_may_run(core, core->workers.at[i], job))
            return true;
    return false;
}

int64_t job_time_left(core_t *core, job_t *job)
{
    if (job->work == 0 || job->row.ended_at || job->row.stop || core->cluster.paused ||
        (!job->ready && !job->leased))
        return 0;

    double speed = 0;
    double longest = running_survey(core, job, &speed);
    double work = work_left(job);
    queue_scan_t scan = queue_scan_start(core);
    const job_t *ahead;

    workers_rank(core);
    if (job_backlog(job) + job->blocked == 0 && job->leased <= job->running)
        return (int64_t)fmin(longest, DURATION_LIMIT);
    if (job->row.held)
        return 0;
    if (job->leased == 0)
        speed = core->scheduler->capacity;
    for (int i = 0; job->leased == 0 && (ahead = queue_scan_next(core, &scan)) != job; i++) {
        if (i == JOBS_AHEAD_COUNTED || ahead->work == 0)
            return 0;
        work += work_left(ahead);
    }
    return speed > 0 && has_worker(core, job)
               ? (int64_t)fmin(fmax(work / speed, longest), DURATION_LIMIT)
               : 0;
}
