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

/* What a job's running tasks show. */
typedef struct {
    double longest; /* the time that one of them still needs */
    double speed;   /* of all the slots that the job holds */
    double done;    /* the mean work that they have had */
} running_survey_t;

/* Until one of its own tasks is timed, a job's work is only declared, or learnt from its namesakes.
 * Tasks that have run past that are taken to need as much more again. */
static double task_work(const job_t *job, double done)
{
    if (!job->timed && done > job->work)
        return 2 * done - job->work;
    return job->task_time && job->task_time < WORTH_TIMING ? (double)job->task_time : job->work;
}

static double work_left(const job_t *job, double done)
{
    uint32_t unended = job->row.total - job_ended_tasks(job);

    return task_work(job, done) * job->needs->cpus * (unended - MIN(job->running, unended) / 2.0);
}

static running_survey_t running_survey(core_t *core, job_t *job)
{
    running_survey_t all = {0};
    uint32_t seen = 0, counted = 0, started = 0;
    job_worker_t *job_worker;

    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers) {
        const worker_t *worker = job_worker->worker;

        if (++seen > JOB_WORKERS_COUNTED)
            break;
        counted += job_worker->held;
        if (!worker->peer)
            continue;

        double speed = speed_beside_load(job, worker, worker->outside_load);

        all.speed += MIN(job_worker->held * job->needs->cpus, worker->row.slots) * speed;
        for (size_t i = 0; i < worker->running.count; i++) {
            const running_t *running = &worker->running.at[i];

            if (running->job != job->row.id)
                continue;
            all.longest = fmax(all.longest, running_time_left(core, worker, running));
            all.done += (double)MAX(core->now.wall - running->started_at, 0) * speed;
            started++;
        }
    }
    all.speed *= counted ? (double)job->leased / counted : 0;
    all.done /= MAX(started, 1);
    return all;
}

static bool has_worker(core_t *core, job_t *job)
{
    job_worker_t *known = RB_MIN(job_worker_tree, &job->job_workers);
    worker_t *worker;

    if (known && worker_takes_tasks(known->worker) && worker_may_run(core, known->worker, job))
        return true;
    RB_FOREACH (worker, worker_peers, &core->worker_peers)
        if (worker_takes_tasks(worker) && worker_may_run(core, worker, job))
            return true;
    return false;
}

int64_t job_time_left(core_t *core, job_t *job)
{
    if (job->work == 0 || job->row.ended_at || job->row.stop || core->cluster.paused ||
        (!job->ready && !job->leased))
        return 0;

    running_survey_t running = running_survey(core, job);
    double speed = running.speed, work = work_left(job, running.done);
    queue_scan_t scan = queue_scan_start(core);
    const job_t *ahead;

    workers_rank(core);
    if (job_backlog(job) + job->blocked == 0 && job->leased <= job->running)
        return (int64_t)fmin(running.longest, DURATION_LIMIT);
    if (job->row.held)
        return 0;
    if (job->leased == 0)
        speed = core->scheduler->capacity;
    for (int i = 0; job->leased == 0 && (ahead = queue_scan_next(core, &scan)) != job; i++) {
        if (i == JOBS_AHEAD_COUNTED || ahead->work == 0)
            return 0;
        work += work_left(ahead, 0);
    }
    return speed > 0 && has_worker(core, job)
               ? (int64_t)fmin(fmax(work / speed, running.longest), DURATION_LIMIT)
               : 0;
}
