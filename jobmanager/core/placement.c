/* Which worker may run which task. */
#include "jobmanager/core/dispatch.h"
#include "jobmanager/core/pace.h"
#include "jobmanager/core/queue_scan.h"
#include "jobmanager/core/tasks.h"

#include <string.h>

/* A retry prefers another worker, but not for ever when all the others are busy. */
#define AVOID_FOR MINUTE
#define SPANS_EXAMINED 64

bool worker_takes_tasks(const worker_t *worker)
{
    return worker->peer && !worker->doubted && !worker->row.drained && !worker->stopping &&
           !*worker->paused;
}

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
           !pace_outlasts(core, job, worker);
}

bool job_has_task_for(core_t *core, job_t *job, worker_t *worker)
{
    return (job_room(job) > 0 || job_may_fill(job, worker)) && worker_may_run(core, worker, job) &&
           (job->row.cursor <= job->row.total || span_for_worker(core, job, worker, false));
}

/* One that holds a lease counts, so that nothing is decided while workers are reconnecting. */
bool worker_other_exists(core_t *core, job_t *job, uint32_t but, uint32_t nor, bool witness)
{
    for (size_t i = 0; i < core->workers.count; i++) {
        worker_t *worker = core->workers.at[i];

        if (worker->row.presence == WORKER_PRESENT && worker->row.id != but &&
            worker->row.id != nor && !worker->row.drained && !*worker->paused &&
            worker_may_run(core, worker, job) &&
            (!witness || job_worker_is_witness(job_worker_find(job, worker))))
            return true;
    }
    return false;
}

static bool span_suits(core_t *core, job_t *job, const span_row_t *span, worker_t *worker)
{
    uint32_t id = worker->row.id;

    /* Apart from each other, so that the last losses are charged to the right one. */
    if (span->losses >= SUSPECT_LOSSES && worker->suspects > 0)
        return false;
    if (span->trial)
        return id != span->suspect && id != span->worker &&
               job_worker_is_witness(job_worker_find(job, worker));
    return id != span->worker || span->failures == 0 ||
           core->now.steady > span->ready_at + AVOID_FOR ||
           !worker_other_exists(core, job, id, 0, false);
}

/* A lost worker may have held thousands of short tasks, so one loss does not end prefetching. */
span_t *span_for_worker(core_t *core, job_t *job, worker_t *worker, bool prefetch)
{
    span_t *span = RB_MIN(waiting_tree, &job->waiting);

    for (int i = 0; span && span->row.ready_at <= core->now.steady && i < SPANS_EXAMINED; i++) {
        if (!(prefetch && span->row.losses > 1) && span_suits(core, job, &span->row, worker))
            return span;
        span = RB_NEXT(waiting_tree, &job->waiting, span);
    }
    return NULL;
}
