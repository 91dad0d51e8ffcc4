/* How long tasks take where. A job has its work (a task's time at speed 1) and a worker its speed;
 * each task that succeeds corrects both. */
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"

#include <math.h>

#define LAST_STRETCH (5 * MINUTE) /* before a worker closes: room for a long grace period */
#define TASK_TIME_MEMORY 32U
#define WORK_MEMORY 200
#define SPEED_MEMORY 60
#define SPEED_RANGE 100.0
#define LARGEST_SURPRISE 4.0 /* as a ratio: one odd task moves a speed only so far */
#define UNLIKELY 3.0         /* in standard deviations */

/* Variances, relative to the mean. */
#define CALIBRATION_VARIANCE 0.015
#define CARD_VARIANCE 0.25 /* its figures say less of a card */
#define LEAST_VARIANCE 0.06
#define USUAL_VARIANCE 0.45 /* of a job's run times, until it shows its own */
#define USUAL_WEIGHT 3

/* How long the job's tasks have lately taken, wherever they ran. */
void task_time_learn(job_t *job, uint64_t total_time, uint32_t count)
{
    uint64_t remembered = MIN(job->samples, TASK_TIME_MEMORY);
    uint64_t renewed = ((uint64_t)job->task_time * remembered + total_time) / (remembered + count);

    job->task_time = (int64_t)MAX(renewed, 1);
    job->samples = MIN(job->samples + count, JOB_TASKS_LIMIT);
}

static double worker_calibration(const worker_t *worker, bool gpu)
{
    const Pb__NodeStatus *node = worker->node;
    double figure = node && !gpu ? node->calibration : 0;

    for (size_t g = 0; node && gpu && g < node->n_gpus; g++)
        figure += node->gpus[g]->speed / (double)node->n_gpus;
    return figure > 1 / SPEED_RANGE && figure < SPEED_RANGE ? figure : 1;
}

double worker_speed(const worker_t *worker, bool gpu)
{
    return worker->speeds[gpu] ?: worker_calibration(worker, gpu);
}

/* The part of a core that each of `tasks` gets, beside that load from outside. */
static double core_share(const worker_t *worker, double outside, double load, uint32_t tasks)
{
    double wanted = outside + load * MIN(MAX(tasks, 1), worker->row.slots);

    return wanted > worker->row.slots ? worker->row.slots / wanted : 1;
}

static double job_load(const job_t *job)
{
    return job->load > 0 ? job->load / (double)job->needs->cpus : 1;
}

static double effective_speed(const job_t *job, const worker_t *worker, double outside, bool gpu,
                              uint32_t tasks)
{
    double load = job_load(job);
    double slowed = 1 - MIN(load, 1) * (1 - core_share(worker, outside, load, tasks));

    return worker_speed(worker, gpu) * (gpu ? 1 : slowed);
}

/* Tasks just sent are counted, since they do not show in the worker's load yet. */
double speed_beside_load(const job_t *job, const worker_t *worker, double outside_load)
{
    bool gpu = job_wants_gpus(job) && worker->node && worker->node->n_gpus;

    return effective_speed(job, worker, outside_load, gpu,
                           worker->allocated.cpus + job->needs->cpus);
}

double expected_task_time(const job_t *job, const worker_t *worker)
{
    return job->work / speed_beside_load(job, worker, worker->outside_load);
}

void run_times_begin(core_t *core, job_t *job)
{
    const kind_t *kind = kind_find(core, job->owner, job->kind);

    job->work = (double)job->options->expected_time ?: kind ? kind->row.work : 0;
    job->load = kind ? kind->row.load : 0;
}

double speed_when_full(const worker_t *worker)
{
    return worker_speed(worker, false) *
           core_share(worker, worker->outside_load, 1, worker->row.slots);
}

double run_time_spread(const job_t *job)
{
    double own = job->pairs ? job->variance / ((double)job->work * job->work) : 0;

    return sqrt((own * job->pairs + USUAL_VARIANCE * USUAL_WEIGHT) / (job->pairs + USUAL_WEIGHT));
}

/* A task tells the less of its worker, the more that its job's run times vary. But a run of
 * unlikely times shows that the speed is wrong, once it is too long to be the longest of a round.
 */
static void speed_learn(core_t *core, job_worker_t *job_worker, bool gpu, double work)
{
    worker_t *worker = job_worker->worker;
    double weight = 1 / fmax(pow(run_time_spread(job_worker->job), 2), LEAST_VARIANCE);
    double error = fmin(work / job_worker->job->work, LARGEST_SURPRISE) - 1;

    job_worker->surprises =
        error * error * weight > UNLIKELY * UNLIKELY ? job_worker->surprises + 1 : 0;

    bool refuted = job_worker->surprises > worker->row.slots;
    double evidence = (refuted ? 0 : worker->evidence[gpu]) + weight;
    double rate =
        refuted ? 0.5 : weight / (1 / (gpu ? CARD_VARIANCE : CALIBRATION_VARIANCE) + evidence);
    double speed = worker_speed(worker, gpu) / (1 + rate * error);

    worker->speeds[gpu] = fmax(fmin(speed, SPEED_RANGE), 1 / SPEED_RANGE);
    worker->evidence[gpu] = (float)fmin(evidence, SPEED_MEMORY * weight);
    if (!worker->speed_unsaved)
        VECTOR_PUSH(core->unsaved_speeds, worker);
    worker->speed_unsaved = true;
}

/* Within one worker, so that a wrong speed does not look like varying work. */
static void variance_learn(job_worker_t *job_worker, double work, double speed)
{
    job_t *job = job_worker->job;
    double step = work - job_worker->last_time * speed;

    if (job_worker->timed) {
        job->pairs += job->pairs < WORK_MEMORY;
        job->variance += (float)((step * step / 2 - job->variance) / job->pairs);
    }
    job_worker->last_time = (float)(work / speed);
}

void run_times_learn(core_t *core, job_worker_t *job_worker, const span_row_t *lease,
                     const outcome_t *outcome)
{
    job_t *job = job_worker->job;
    worker_t *worker = job_worker->worker;
    double time = (double)outcome->duration;

    if (outcome->duration < WORTH_TIMING && job->task_time < WORTH_TIMING && job->timed)
        return;

    bool gpu = lease->gpus != 0;
    double work = MAX(time, 1) *
                  effective_speed(job, worker, worker->outside_load, gpu, worker->allocated.cpus);
    double rate = 1.0 / MIN(job->timed + 1, WORK_MEMORY);

    variance_learn(job_worker, work, worker_speed(worker, gpu));

    /* Only a job that other workers have timed too can say how this one compares. */
    if (job->timed > job_worker->timed && outcome->duration >= WORTH_TIMING &&
        !job->needs->gpu_optional)
        speed_learn(core, job_worker, gpu, work);
    job->work += rate * (work - job->work);
    if (outcome->cpu_time) {
        double load =
            (double)outcome->cpu_time / MAX(time, 1) /
            core_share(worker, worker->outside_load, job_load(job), worker->allocated.cpus);

        job->load += (job->load > 0 ? rate : 1) * (MIN(load, worker->row.slots) - job->load);
    }
    job->timed++;
    job_worker->timed++;
}

void run_times_remember(core_t *core, const job_t *job)
{
    kind_row_t row = {job->owner, job->kind, job->work, job->load};
    bool known = kind_find(core, row.owner, row.kind);
    bool is_long = MAX(job->work, job->task_time) >= WORTH_TIMING; /* work is less under load */

    if (row.kind && job->timed && (known || (is_long && core->kind_count < KINDS_LIMIT)))
        core_record(core, (record_t){.kind = RECORD_KIND, .learnt = row});
}

void run_times_on_evicted(const core_t *core, job_worker_t *job_worker)
{
    int64_t closes_at = job_worker->worker->closes_at;
    int64_t margin = LAST_STRETCH + save_time(job_worker->job->extras->save_size);

    if (closes_at && closes_at - core->now.steady < margin)
        job_worker->closed_until = closes_at;
}

/* One that checkpoints needs only the time to fetch its last save and to send another. */
bool task_outlasts_worker(const core_t *core, job_t *job, worker_t *worker)
{
    int64_t left = worker->closes_at - core->now.steady;

    if (!worker->closes_at)
        return false;
    if (!job->options->checkpoints || job->options->at_most_once)
        return expected_task_time(job, worker) > (double)left;

    const job_worker_t *job_worker = job_worker_find(job, worker);

    return left < 2 * save_time(job->extras->save_size) ||
           (job_worker && core->now.steady < job_worker->closed_until);
}

/* The more that run times vary, the less a task's age says. One that is long overdue is taken to
 * need about as long again. */
double running_time_left(core_t *core, const worker_t *worker, const running_t *running)
{
    const job_t *job = job_find(core, running->job);
    double age = (double)MAX(core->now.wall - running->started_at, 0);

    if (!job || job->work == 0)
        return INFINITY;

    double usual = expected_task_time(job, worker), spread = run_time_spread(job);

    return fmax(fmax(usual - age, (age - usual) / (1 + spread)), fmax(usual * spread / 2, age / 4));
}
