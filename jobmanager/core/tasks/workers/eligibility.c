/* Which workers may run a job's tasks at all, whatever is free now. */
#include "jobmanager/core/tasks/workers/eligibility.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/workers/machines.h"
#include "jobmanager/core/tasks/workers/resources.h"

#include <stdlib.h>
#include <string.h>

#define FEASIBLE_LASTS SECOND
#define FEW_WORKERS 64

static bool worker_answers_to(const worker_t *worker, const char *name)
{
    for (size_t i = 0; worker->node && i < worker->node->n_labels; i++)
        if (strcmp(worker->node->labels[i], name) == 0)
            return true;
    return strcmp(name, worker->row.name) == 0 || strcmp(name, worker->row.host) == 0;
}

bool worker_serves(const worker_t *worker, const job_t *job)
{
    const char *on = job->options->on;

    return (!worker->row.scope || worker->row.scope == job->owner) &&
           (!*on || worker_answers_to(worker, on));
}

bool worker_suits(const core_t *core, const worker_t *worker, const job_t *job)
{
    return worker_serves(worker, job) && !resources_lacking(core, worker, job->needs);
}

bool worker_may_run(const core_t *core, worker_t *worker, job_t *job)
{
    const job_worker_t *job_worker = job_worker_find(job, worker);

    return worker_suits(core, worker, job) &&
           (!job_worker || job_worker->standing == STANDING_GOOD) &&
           !task_outlasts_worker(core, job, worker);
}

/* One where every task fails can still show that a task starts. */
bool job_worker_is_witness(const job_worker_t *job_worker, trial_t trial)
{
    return !job_worker ||
           (job_worker->standing == STANDING_GOOD &&
            (job_worker->passed > 0 ||
             (!job_worker->blamed && (job_worker->streak < STREAK_LIMIT ||
                                      (trial == TRIAL_START && job_worker->starts)))));
}

bool trial_admits(job_t *job, const span_row_t *part, worker_t *worker)
{
    return worker->row.id != part->suspect && worker->row.id != part->worker &&
           job_worker_is_witness(job_worker_find(job, worker), part->trial);
}

/* One that holds a lease counts, so that nothing is decided while workers are reconnecting. */
bool worker_other_exists(core_t *core, job_t *job, uint32_t but, uint32_t nor, trial_t trial)
{
    for (size_t i = 0; i < core->workers.count; i++) {
        worker_t *worker = core->workers.at[i];

        if (worker->row.presence == WORKER_PRESENT && worker->row.id != but &&
            worker->row.id != nor && !worker->row.drained && !*worker->paused &&
            worker_may_run(core, worker, job) &&
            (!trial || job_worker_is_witness(job_worker_find(job, worker), trial)))
            return true;
    }
    return false;
}

uint32_t job_task_limit(const job_t *job)
{
    uint32_t of_group = job->group ? job->options->group_slots : 0;
    uint32_t slots = MIN(of_group ?: UINT32_MAX, job->user->slot_limit ?: UINT32_MAX);

    return MIN(slots / job->needs->cpus, job->options->max_workers ?: UINT32_MAX);
}

uint32_t together_capacity(core_t *core, job_t *job)
{
    uint64_t capacity = 0;
    machines_t machines = {0};
    worker_t *worker;

    RB_FOREACH (worker, worker_peers, &core->worker_peers)
        if (worker_takes_tasks(worker) && worker_may_run(core, worker, job))
            capacity +=
                machines_admit(&machines, job, worker, resources_capacity(core, worker, job));
    free(machines.at);
    capacity = MIN(capacity, job_task_limit(job));
    return (uint32_t)MIN(capacity, resources_shared_room(core, job->needs, false));
}

bool together_may_oversubscribe(const core_t *core, const job_t *job)
{
    return core->settings.personal && !job_wants_gpus(job) && !job->needs->memory &&
           !job->needs->n_resources && !job->options->per_machine &&
           job->row.total <= job_task_limit(job);
}

bool together_is_feasible(core_t *core, job_t *job)
{
    if (core->now.steady >= job->extras->feasible_until || core->connected <= FEW_WORKERS) {
        uint32_t capacity = together_capacity(core, job);
        uint32_t least =
            job->row.total > 1 && !job->row.cloned ? job->row.total : job->options->together_min;

        job_extras(job)->feasible =
            capacity >= least || (capacity > 0 && together_may_oversubscribe(core, job));
        job_extras(job)->feasible_until = core->now.steady + FEASIBLE_LASTS;
    }
    return job->extras->feasible;
}
