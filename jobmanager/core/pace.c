/* How long tasks take where. A job has its work (a task's time at speed 1) and a worker its speed;
 * each task that succeeds corrects both. A slow worker leaves a task to faster ones when they would
 * end all that remains sooner than it would end that one. */
#include "jobmanager/core/pace.h"
#include "jobmanager/core/dispatch.h"
#include "jobmanager/core/lineup.h"
#include "jobmanager/core/requests.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WORTH_TIMING (20 * MILLISECOND) /* shorter tasks show overheads, not speed */
#define WORK_MEMORY 200
#define SPEED_MEMORY 30
#define LARGEST_SURPRISE 1.0 /* as a logarithm: one odd task moves a speed only so far */
#define SPEED_RANGE 100.0
#define CAUTION 0.7 /* in standard deviations */
#define FASTER 1.2
#define SURELY_FASTER 1.5
#define FASTEST_KEPT 64
#define RANKING_LASTS SECOND
#define END_ROUNDS 8
#define KINDS_LIMIT 100000U
#define JOBS_AHEAD_COUNTED 32
#define STINTS_COUNTED 64

double worker_speed(const worker_t *worker, bool gpu)
{
    double calibration = !gpu && worker->node ? worker->node->calibration : 0;
    bool sane = calibration > 1 / SPEED_RANGE && calibration < SPEED_RANGE;

    return worker->speeds[gpu] ?: sane ? calibration : 1;
}

/* The part of a core that each of `tasks` gets, beside the load from outside. */
static double core_share(const worker_t *worker, double load, uint32_t tasks)
{
    double wanted = worker->outside_load + load * MIN(MAX(tasks, 1), worker->row.slots);

    return wanted > worker->row.slots ? worker->row.slots / wanted : 1;
}

static double job_load(const job_t *job)
{
    return job->load > 0 ? job->load / job->needs->cpus : 1;
}

static double worker_pace(const job_t *job, const worker_t *worker, bool gpu, uint32_t tasks)
{
    double load = job_load(job);
    double slowed = 1 - MIN(load, 1) * (1 - core_share(worker, load, tasks));

    return worker_speed(worker, gpu) * (gpu ? 1 : slowed);
}

/* Tasks just sent are counted, since they do not show in the worker's load yet. */
static double next_task_pace(const job_t *job, const worker_t *worker)
{
    bool gpu = job_wants_gpus(job) && worker->node && worker->node->n_gpus;

    return worker_pace(job, worker, gpu, worker->booked.cpus + job->needs->cpus);
}

double pace_task_time(const job_t *job, const worker_t *worker)
{
    return job->work / next_task_pace(job, worker);
}

void pace_begin(core_t *core, job_t *job)
{
    const kind_t *kind = kind_find(core, job->owner, job->kind);

    job->work = (double)job->options->expected_time ?: kind ? kind->row.work : 0;
    job->load = kind ? kind->row.load : 0;
}

static void speed_learn(core_t *core, worker_t *worker, bool gpu, double surprise)
{
    double rate = 1.0 / MIN(worker->timed[gpu] + 3, SPEED_MEMORY);
    double speed = worker_speed(worker, gpu) *
                   exp(rate * fmax(fmin(surprise, LARGEST_SURPRISE), -LARGEST_SURPRISE));

    worker->speeds[gpu] = fmax(fmin(speed, SPEED_RANGE), 1 / SPEED_RANGE);
    worker->timed[gpu] += worker->timed[gpu] < SPEED_MEMORY;
    worker_list_set(core, WORKERS_LEARNT, worker, true);
}

void pace_learn(core_t *core, stint_t *stint, const span_row_t *lease, const outcome_t *outcome)
{
    job_t *job = stint->job;
    worker_t *worker = stint->worker;
    double time = (double)outcome->duration;

    if (outcome->duration < WORTH_TIMING && job->task_time < WORTH_TIMING && job->timed)
        return;

    bool gpu = lease->gpus != 0;
    double work = MAX(time, 1) * worker_pace(job, worker, gpu, worker->booked.cpus);
    double rate = 1.0 / MIN(job->timed + 1, WORK_MEMORY);

    /* Only a job that other workers have timed too can say how this one compares. */
    if (job->timed > stint->timed && outcome->duration >= WORTH_TIMING && !job->needs->gpu_optional)
        speed_learn(core, worker, gpu, job->log_work - log(work));
    job->work += rate * (work - job->work);
    job->log_work += rate * (log(work) - job->log_work);
    if (outcome->cpu_time) {
        double load = (double)outcome->cpu_time / MAX(time, 1) /
                      core_share(worker, job_load(job), worker->booked.cpus);

        job->load += (job->load > 0 ? rate : 1) * (MIN(load, worker->row.slots) - job->load);
    }
    job->timed++;
    stint->timed++;
}

void pace_remember(core_t *core, const job_t *job)
{
    kind_row_t row = {job->owner, job->kind, job->work, job->load};
    bool known = kind_find(core, row.owner, row.kind);

    if (row.kind && job->timed &&
        (known || (job->work >= WORTH_TIMING && core->kind_count < KINDS_LIMIT)))
        core_record(core, (record_t){.kind = RECORD_KIND, .learnt = row});
}

void on_estimate(core_t *core, const request_t *request)
{
    const Pb__Estimate *asked = request->message->estimate;
    Pb__Estimate *answer = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_ESTIMATE);

    answer->kinds = asked->kinds;
    answer->n_kinds = answer->n_times = MIN(asked->n_kinds, KINDS_LIMIT);
    answer->times = arena_alloc(outbox_arena(core), answer->n_times * sizeof(uint64_t));
    for (size_t i = 0; i < answer->n_times; i++) {
        const kind_t *kind = kind_find(core, request->user->row.id, asked->kinds[i]);

        answer->times[i] = kind ? (uint64_t)kind->row.work : 0;
    }
}

bool pace_outlasts(const core_t *core, const job_t *job, const worker_t *worker)
{
    return worker->closes_at &&
           pace_task_time(job, worker) > (double)(worker->closes_at - core->now.steady);
}

static double ranking_pace(const worker_t *worker)
{
    return worker_speed(worker, false) * core_share(worker, 1, worker->row.slots);
}

static int faster_first(const void *a, const void *b)
{
    const worker_t *left = *(worker_t *const *)a, *right = *(worker_t *const *)b;
    double difference = ranking_pace(right) - ranking_pace(left);

    return difference != 0 ? (difference > 0) - (difference < 0)
                           : (int)left->row.id - (int)right->row.id;
}

static void workers_rank(core_t *core)
{
    worker_t *worker;

    /* In a large cluster, joins and leaves may wait for the next ranking. */
    if (core->now.steady < core->ranked_until ||
        (core->connected > FASTEST_KEPT && core->now.steady < core->ranked_at + RANKING_LASTS))
        return;
    core->ranked_at = core->now.steady;
    core->ranked_until = core->now.steady + RANKING_LASTS;
    core->fastest.count = 0;
    core->capacity = 0;
    RB_FOREACH (worker, worker_peers, &core->worker_peers) {
        VECTOR_PUSH(core->fastest, worker);
        core->capacity += worker_takes_tasks(worker) ? worker->row.slots * ranking_pace(worker) : 0;
    }
    if (core->fastest.count)
        qsort(core->fastest.at, core->fastest.count, sizeof(worker_t *), faster_first);
    core->fastest.count = MIN(core->fastest.count, FASTEST_KEPT);
}

bool pace_is_near_end(const core_t *core, const job_t *job)
{
    return !core->settings.first_free_slot && core->connected > 1 &&
           (job->samples == 0 || job->task_time >= WORTH_TIMING) &&
           job_backlog(job) <= (uint64_t)END_ROUNDS * core->connected_slots;
}

/* One that is overdue is taken to need as long again as it is overdue. */
static double running_time_left(core_t *core, const worker_t *worker, const running_t *running)
{
    const job_t *job = job_find(core, running->job);
    double age = (double)MAX(core->now.wall - running->started_at, 0);

    if (!job || job->work == 0)
        return INFINITY;
    return fmax(fabs(pace_task_time(job, worker) - age), age / 4);
}

/* How many of the job's tasks that worker would end within that time. */
static double tasks_ended_within(core_t *core, job_t *job, worker_t *worker, double time)
{
    double each = pace_task_time(job, worker);
    uint32_t places = resources_capacity(core, worker, job);
    uint32_t free = MIN(resources_room(core, worker, job, NULL), places);
    double count = free * floor(time / each);
    size_t running = MIN(worker->running.count, places - free);

    for (size_t i = 0; i < running; i++)
        count +=
            fmax(floor((time - running_time_left(core, worker, &worker->running.at[i])) / each), 0);
    if (worker->held > worker->running.count) /* just sent */
        count += (double)MIN(worker->held - worker->running.count, places - free - running) *
                 fmax(floor(time / each) - 1, 0);
    return count;
}

/* The same before any task has been timed: it ends `ratio` of them in the time of one. */
static double tasks_ended_untimed(core_t *core, job_t *job, worker_t *worker, double ratio)
{
    const stint_t *stint = stint_find(job, worker);
    uint32_t held = stint ? MIN(stint->held, resources_capacity(core, worker, job)) : 0;
    double rounds = job == job_first_ready(core) ? floor(ratio / FASTER) : 1;

    return resources_room(core, worker, job, NULL) * rounds + held * (rounds - 1);
}

static bool preferred_has_room(core_t *core, job_t *job)
{
    worker_t *preferred = *job->options->prefer ? worker_named(core, job->options->prefer) : NULL;

    return preferred && worker_takes_tasks(preferred) && job_has_task_for(core, job, preferred) &&
           resources_room(core, preferred, job, NULL) > 0;
}

/* The last task to end is likely to be a long one. The mean lies further above the geometric mean
 * the more that times vary: for a lognormal, by half of the variance of their logarithms. */
static double long_task_work(const job_t *job)
{
    double variance = job->timed ? 2 * (log(job->work) - job->log_work) : 0;

    return job->work * exp(CAUTION * sqrt(fmax(fmin(variance, 1), 0)));
}

static bool faster_would_do(core_t *core, job_t *job, const worker_t *worker)
{
    double pace = next_task_pace(job, worker);
    bool timed = job->work > 0 && job == job_first_ready(core);
    double count = 0;

    workers_rank(core);
    for (size_t i = 0; i < core->fastest.count && count < job_backlog(job); i++) {
        worker_t *other = core->fastest.at[i];

        if (!worker_takes_tasks(other) ||
            next_task_pace(job, other) < pace * (timed ? FASTER : SURELY_FASTER) ||
            !job_has_task_for(core, job, other))
            continue;
        count += timed ? tasks_ended_within(core, job, other, long_task_work(job) / pace)
                       : tasks_ended_untimed(core, job, other, next_task_pace(job, other) / pace);
    }
    return count >= job_backlog(job);
}

bool pace_declines(core_t *core, job_t *job, worker_t *worker)
{
    if (strcmp(job->options->prefer, worker->row.name) == 0)
        return false;

    bool declines = preferred_has_room(core, job) ||
                    (pace_is_near_end(core, job) && faster_would_do(core, job, worker));

    if (declines && !job->declined)
        job_touch(core, job);
    job->declined |= declines;
    return declines;
}

static double work_left(const job_t *job)
{
    double each =
        job->task_time && job->task_time < WORTH_TIMING ? (double)job->task_time : job->work;
    uint32_t unended = job->row.total - job_ended_tasks(job);

    return each * job->needs->cpus * (unended - MIN(job->running, unended) / 2.0);
}

/* The longest that one of its running tasks still needs, and the pace of all that it holds. */
static double running_survey(core_t *core, job_t *job, double *pace)
{
    double longest = 0;
    uint32_t seen = 0, counted = 0;
    stint_t *stint;

    RB_FOREACH (stint, stint_tree, &job->stints) {
        const worker_t *worker = stint->worker;

        if (++seen > STINTS_COUNTED)
            break;
        counted += stint->held;
        *pace +=
            MIN(stint->held * job->needs->cpus, worker->row.slots) * next_task_pace(job, worker);
        for (size_t i = 0; i < worker->running.count; i++)
            if (worker->running.at[i].job == job->row.id)
                longest = fmax(longest, running_time_left(core, worker, &worker->running.at[i]));
    }
    *pace *= counted ? (double)job->leased / counted : 0;
    return longest;
}

int64_t pace_time_left(core_t *core, job_t *job)
{
    if (job->work == 0 || job->row.ended_at || job->row.stop || core->cluster.paused ||
        (!job->ready && !job->leased))
        return 0;

    double pace = 0;
    double longest = running_survey(core, job, &pace);
    double work = work_left(job);
    lineup_t lineup = lineup_start(core);
    const job_t *ahead;

    workers_rank(core);
    if (job_backlog(job) + job->blocked == 0 && job->leased <= job->running)
        return (int64_t)fmin(longest, DURATION_LIMIT);
    if (job->leased == 0)
        pace = core->capacity;
    for (int i = 0; job->leased == 0 && (ahead = lineup_next(core, &lineup)) != job; i++) {
        if (i == JOBS_AHEAD_COUNTED || ahead->work == 0)
            return 0;
        work += work_left(ahead);
    }
    return pace > 0 ? (int64_t)fmin(fmax(work / pace, longest), DURATION_LIMIT) : 0;
}
