/* Which waiting tasks an allocation could run, and how many allocations they would fill. */
#include "client/cli/burst/burst.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <math.h>
#include <string.h>

/* A job that an idle worker leaves waiting for this long has a reason that more would not cure. */
#define LEFT_WAITING_AFTER (3 * SECOND)
/* But reasons pass, so it is tried again after this many times --idle-exit. */
#define LEFT_WAITING_IDLE_TIMES 10
/* Later ones are weighed as they move up the queue. */
#define JOBS_WEIGHED 5000

typedef struct known_job {
    jm_job_report_t *job;     /* as it was last listed */
    jm_job_report_t *details; /* may be NULL */
    int64_t details_until;    /* then they are asked for again, since `jm retry` changes options */
    const char *said;         /* why it was last passed over, or NULL */
    uint32_t ended;           /* tasks */
    int64_t idle_worker_since, passed_over_until;
} known_job_t;

static double tasks_at_once(const batch_shape_t *shape, const jm_job_options_t *options)
{
    double count = floor((double)shape->cpus / MAX(options->cpus, 1));
    double memory = (double)options->memory, gpus = options->gpus;

    if (memory > 0 && shape->memory)
        count = MIN(count, floor((double)shape->memory / memory));
    if (gpus > 0 && !options->gpu_optional)
        count = MIN(count, floor(shape->gpus / gpus));
    return count;
}

/* NULL if its tasks suit an allocation. */
static const char *why_unsuited(const burst_terms_t *terms, const jm_job_report_t *job,
                                const jm_job_options_t *options)
{
    const char *on = options->on;
    double task_time = job->progress.task_time ?: options->expect;
    bool wants_gpu = options->gpus > 0 || options->gpu_memory || options->gpu_optional;
    double at_once = tasks_at_once(&terms->shape, options);

    if (*on && strcmp(on, terms->scheduler) != 0 && strcmp(on, terms->label ?: "") != 0)
        return "its --on names other workers";
    if (at_once < 1)
        return "a task asks for more than an allocation's --cpus, --memory or --gpus";
    if (terms->shape.gpus && !wants_gpu)
        return "its tasks ask for no GPU, and these allocations have some";
    if (task_time * SECOND > (double)terms->worker_time && !options->checkpoint.count)
        return "a task takes longer than an allocation's --time";
    if (options->together_min > MIN(at_once, options->per_machine ?: at_once) * terms->most)
        return "its tasks run together, on more slots than --max-allocations would have";
    return NULL;
}

static int known_match(const void *id, const void *known)
{
    jm_job_t wanted = *(const jm_job_t *)id, there = (*(known_job_t *const *)known)->job->id;

    return (wanted > there) - (wanted < there);
}

/* NULL if there is none. */
static known_job_t *known_find(const demand_t *self, jm_job_t id)
{
    known_job_t **found = self->by_id.count ? bsearch(&id, self->by_id.at, self->by_id.count,
                                                      sizeof(known_job_t *), known_match)
                                            : NULL;

    return found ? *found : NULL;
}

/* How many of a job's tasks those earlier jobs have let go. Only unended ones hold any back. */
static uint32_t tasks_freed(const demand_t *self, jm_job_ids_t earlier, bool task_by_task)
{
    uint32_t freed = UINT32_MAX;

    for (size_t i = 0; i < earlier.count; i++) {
        const known_job_t *known = known_find(self, earlier.at[i]);

        if (known)
            freed = MIN(freed, task_by_task ? report_tasks_ended(&known->job->progress) : 0);
    }
    return freed;
}

/* Of those that wait, how many might start now. */
static uint32_t tasks_ready(const demand_t *self, const jm_job_report_t *job, uint32_t cap)
{
    uint32_t running = job->progress.running,
             started = running + report_tasks_ended(&job->progress);
    bool may_start =
        tasks_freed(self, job->after, false) && tasks_freed(self, job->after_end, false);
    uint32_t freed = may_start ? tasks_freed(self, job->after_each, true) : 0;
    uint32_t ready = MIN(job->progress.waiting, freed - MIN(freed, started));

    return cap ? MIN(ready, cap - MIN(cap, running)) : ready;
}

static void job_pass_over(known_job_t *known, const char *why)
{
    if (!known->said || strcmp(known->said, why) != 0)
        console_say("no allocation is asked for job %" PRIu64 ": %s", known->job->id, why);
    known->said = why;
}

/* Whether an idle worker of ours has left it waiting, and no task of it has ended since. */
static bool job_is_left_waiting(known_job_t *known, const burst_terms_t *terms,
                                bool has_idle_worker)
{
    int64_t now = clock_steady(), since = known->idle_worker_since;
    uint32_t ended = report_tasks_ended(&known->job->progress);

    if (ended != known->ended) {
        known->ended = ended;
        known->passed_over_until = since = 0;
    }
    known->idle_worker_since = has_idle_worker ? since ?: now : 0;
    if (has_idle_worker && since && now - since >= MIN(LEFT_WAITING_AFTER, terms->idle_exit / 2))
        known->passed_over_until = now + LEFT_WAITING_IDLE_TIMES * terms->idle_exit;
    return now < known->passed_over_until;
}

typedef struct {
    jm_t *jm;
    const burst_terms_t *terms;
    bool is_paused, has_idle_worker;
} conditions_t;

/* In allocations. */
static double job_demand(demand_t *self, const conditions_t *conditions, known_job_t *known)
{
    const jm_job_report_t *job = known->job;
    jm_job_report_t *details;

    if (clock_steady() >= known->details_until &&
        jm_get_job_report(conditions->jm, job->id, &details) == JM_OK) {
        jm_report_free(known->details);
        known->details = details;
        known->details_until = clock_steady() + conditions->terms->poll;
    }

    const jm_job_options_t *options = &(known->details ?: job)->options;
    const char *why = why_unsuited(conditions->terms, job, options);

    if (why) {
        job_pass_over(known, why);
        return 0;
    }
    uint32_t ready = tasks_ready(self, job, options->max_workers);
    bool gathers = options->together_min; /* it leaves workers idle meanwhile */

    self->any_fits = true;
    if (!known->details || !ready || conditions->is_paused ||
        job->progress.state == JM_JOB_PENDING) {
        known->idle_worker_since = 0;
        return 0;
    }
    if (!gathers && job_is_left_waiting(known, conditions->terms, conditions->has_idle_worker)) {
        job_pass_over(known, "an idle worker was given none of its tasks, and 'jm why' tells");
        return 0;
    }
    return (double)ready / tasks_at_once(&conditions->terms->shape, options);
}

uint32_t demand_measure(demand_t *self, jm_t *jm, const burst_terms_t *terms, bool is_paused,
                        bool has_idle_worker)
{
    conditions_t conditions = {jm, terms, is_paused, has_idle_worker};
    double wanted = 0;

    self->any_fits = self->queue.count >= JOBS_WEIGHED;
    for (size_t i = 0; i < self->queue.count && wanted < terms->most; i++)
        wanted += job_demand(self, &conditions, self->queue.at[i]);
    /* Less a little, since fractions that make a whole may add up to just above it. */
    return (uint32_t)MIN(ceil(MAX(wanted - 1e-9, 0)), terms->most);
}

void demand_clear(demand_t *self)
{
    for (size_t i = 0; i < self->queue.count; i++) {
        jm_report_free(self->queue.at[i]->job);
        jm_report_free(self->queue.at[i]->details);
        free(self->queue.at[i]);
    }
    free(self->queue.at);
    free(self->by_id.at);
    *self = (demand_t){0};
}

/* A job that moves in the queue between two pages may come twice. */
static void job_add(demand_t *self, jm_job_report_t *job)
{
    size_t place = self->by_id.count;

    while (place > 0 && self->by_id.at[place - 1]->job->id > job->id)
        place--;
    if (place > 0 && self->by_id.at[place - 1]->job->id == job->id) {
        jm_report_free(job);
        return;
    }

    known_job_t *known = mem_copy(&(known_job_t){.job = job}, sizeof *known);

    VECTOR_PUSH(self->queue, known);
    VECTOR_PUSH(self->by_id, known);
    memmove(&self->by_id.at[place + 1], &self->by_id.at[place],
            (self->by_id.count - 1 - place) * sizeof(known_job_t *));
    self->by_id.at[place] = known;
}

/* Moves what `old` remembers of the jobs that are still there. */
static void known_carry_over(demand_t *self, demand_t *old)
{
    for (size_t i = 0; i < self->queue.count; i++) {
        known_job_t *known = self->queue.at[i], *earlier = known_find(old, known->job->id);
        jm_job_report_t *job = known->job;

        if (!earlier)
            continue;
        *known = *earlier;
        known->job = job;
        earlier->details = NULL;
    }
}

jm_status_t demand_list_jobs(demand_t *self, jm_t *jm, const char *user)
{
    const jm_listed_t *page;
    demand_t fresh = {0};
    size_t count = 1;
    jm_jobs_t *jobs;
    jm_status_t status = jm_jobs_open(jm, JM_JOBS_UNENDED, NULL, &jobs);

    while (status == JM_OK && count > 0 && fresh.queue.count < JOBS_WEIGHED) {
        status = jm_jobs_next(jobs, &page, &count);
        for (size_t i = 0; status == JM_OK && i < count; i++)
            if (strcmp(page[i].user, user) == 0)
                job_add(&fresh, jm_jobs_report(jobs, &page[i]));
    }
    jm_jobs_close(jobs);
    if (status != JM_OK) {
        demand_clear(&fresh);
        return status;
    }
    known_carry_over(&fresh, self);
    demand_clear(self);
    *self = fresh;
    return JM_OK;
}
