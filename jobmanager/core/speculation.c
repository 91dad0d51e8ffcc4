/* With --speculate, a straggler is also started on an idle worker, and the first success wins. */
#include "jobmanager/core/dispatch.h"
#include "jobmanager/core/pace.h"
#include "jobmanager/core/queue_scan.h"
#include "jobmanager/core/tasks.h"

#define STRAGGLING 1.5
#define YOUNGEST_STRAGGLER SECOND
#define IDLE_EXAMINED 64

const speculative_attempt_t *speculative_attempt_find(const job_t *job, const worker_t *worker,
                                                      uint32_t task, uint32_t attempt)
{
    for (const speculative_attempt_t *speculative = job->extras->speculative_attempts.at;
         speculative && speculative < job->extras->speculative_attempts.at +
                                          job->extras->speculative_attempts.count;
         speculative++)
        if (speculative->task == task && speculative->attempt == attempt &&
            speculative->worker == worker->row.id)
            return speculative;
    return NULL;
}

static void speculative_attempt_remove(job_t *job, worker_t *worker,
                                       const speculative_attempt_t *speculative)
{
    worker->speculative_attempts--;
    job->extras->speculative_attempts.at[speculative - job->extras->speculative_attempts.at] =
        job->extras->speculative_attempts.at[job->extras->speculative_attempts.count - 1];
    job_extras(job)->speculative_attempts.count--;
}

void speculative_attempts_forget(core_t *core, job_t *job)
{
    while (job->extras->speculative_attempts.count) {
        worker_t *worker = worker_find(core, job->extras->speculative_attempts.at[0].worker);

        speculative_attempt_remove(job, worker, job->extras->speculative_attempts.at);
        worker_reconsider(core, worker);
    }
}

static const span_t *speculative_attempt_original(job_t *job,
                                                  const speculative_attempt_t *speculative)
{
    const span_t *span = span_holding(job, speculative->task);

    return span && span->row.state == SPAN_LEASED && span->row.speculated &&
                   span->row.attempt + 1 == speculative->attempt
               ? span
               : NULL;
}

/* A speculative attempt that succeeds takes the lease over, so its outcome then counts like any
 * other. */
bool speculative_attempt_on_outcome(core_t *core, job_t *job, worker_t *worker,
                                    const outcome_t *outcome)
{
    const speculative_attempt_t *speculative =
        speculative_attempt_find(job, worker, outcome->task, outcome->attempt);
    const span_t *original = speculative ? speculative_attempt_original(job, speculative) : NULL;

    if (speculative)
        speculative_attempt_remove(job, worker, speculative);
    if (!original || outcome->reason != PB__REASON__SUCCEEDED)
        return false;

    span_row_t part = span_part(original, outcome->task, outcome->task);
    worker_t *slower = worker_find(core, part.worker);

    lease_tell_cancel(core, &part);
    slower->dying++;
    part.worker = worker->row.id;
    part.attempt = outcome->attempt;
    part.speculated = false;
    span_put(core, job, part);
    return true;
}

void speculative_attempt_on_returned(job_t *job, worker_t *worker, const Pb__Holding *returned)
{
    const speculative_attempt_t *speculative =
        speculative_attempt_find(job, worker, returned->first, returned->attempt);

    if (speculative)
        speculative_attempt_remove(job, worker, speculative);
}

static void speculative_attempts_prune(core_t *core, job_t *job)
{
    for (size_t i = job->extras->speculative_attempts.count; i-- > 0;) {
        speculative_attempt_t speculative = job->extras->speculative_attempts.at[i];
        worker_t *worker = worker_find(core, speculative.worker);
        bool connected = worker->peer && worker->session == speculative.session;

        if (connected && speculative_attempt_original(job, &speculative))
            continue;

        /* A Cancel names no attempt, so it must not reach a later one on that worker. */
        const span_t *span = span_holding(job, speculative.task);

        if (connected &&
            !(span && span_is_leased(&span->row) && span->row.worker == speculative.worker)) {
            lease_tell_cancel(core, &(span_row_t){job->row.id, speculative.task, speculative.task,
                                                  .worker = speculative.worker});
            worker->dying++;
        }
        speculative_attempt_remove(job, worker, &job->extras->speculative_attempts.at[i]);
        worker_reconsider(core, worker);
    }
}

static worker_t *idle_fastest(core_t *core, job_t *job, const worker_t *but)
{
    worker_t *idle = TAILQ_FIRST(&core->lists[WORKERS_IDLE]);
    worker_t *best = NULL;

    for (int i = 0; idle && i < IDLE_EXAMINED;
         i++, idle = TAILQ_NEXT(idle, links[WORKERS_IDLE].entry))
        if (idle != but && worker_may_run(core, idle, job) &&
            (!best || pace_task_time(job, idle) < pace_task_time(job, best)))
            best = idle;
    return best;
}

static void straggler_speculative_attempt(core_t *core, job_t *job, worker_t *worker,
                                          const running_t *running)
{
    double age = (double)(core->now.wall - running->started_at);
    double expected = pace_task_time(job, worker);
    range_t task = {running->task, running->task};
    worker_t *idle = age > YOUNGEST_STRAGGLER ? idle_fastest(core, job, worker) : NULL;
    span_row_t part;

    if (!idle || !lease_find(job, worker, running->attempt, &task, &part) || part.speculated ||
        part.state != SPAN_LEASED ||
        (age < STRAGGLING * expected && expected - age < STRAGGLING * pace_task_time(job, idle)))
        return;
    part.speculated = true;
    span_put(core, job, part);
    part.attempt++;
    VECTOR_PUSH(job_extras(job)->speculative_attempts,
                (speculative_attempt_t){part.first, part.attempt, idle->row.id, idle->session});
    idle->speculative_attempts++;
    assign_send(core, job, idle, &part);
    worker_relist(core, idle);
}

void speculative_attempts_review(core_t *core, job_t *job)
{
    job_worker_t *job_worker;

    speculative_attempts_prune(core, job);
    if (!job->rang || !job->plain || job->work == 0 || job_backlog(job) > 0 || job->row.held ||
        job_room(job) <= job->extras->speculative_attempts.count || core->cluster.paused ||
        core->disk != DISK_FINE)
        return;
    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers)
        for (size_t i = 0; i < job_worker->worker->running.count; i++)
            if (job_worker->worker->running.at[i].job == job->row.id &&
                job_room(job) > job->extras->speculative_attempts.count)
                straggler_speculative_attempt(core, job, job_worker->worker,
                                              &job_worker->worker->running.at[i]);
}
