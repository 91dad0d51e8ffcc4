/* Keeps track of the second attempts that --speculate starts. The first success wins. */
#include "jobmanager/core/tasks/attempts/speculative.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/spans.h"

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

static void speculative_attempts_count(job_t *job, worker_t *worker, int change)
{
    worker->speculative_attempts += (uint32_t)change;
    job->user->speculative_attempts += (uint32_t)change;
    if (job->group)
        job->group->speculative_attempts += (uint32_t)change;
}

void speculative_attempt_add(job_t *job, worker_t *worker, uint32_t task, uint32_t attempt)
{
    VECTOR_PUSH(job_extras(job)->speculative_attempts,
                (speculative_attempt_t){task, attempt, worker->row.id, worker->session});
    speculative_attempts_count(job, worker, 1);
}

static void speculative_attempt_remove(core_t *core, job_t *job, worker_t *worker,
                                       const speculative_attempt_t *speculative)
{
    speculative_attempts_count(job, worker, -1);
    if (job->group || job->user->slot_limit)
        wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
    job->extras->speculative_attempts.at[speculative - job->extras->speculative_attempts.at] =
        job->extras->speculative_attempts.at[job->extras->speculative_attempts.count - 1];
    job_extras(job)->speculative_attempts.count--;
}

void speculative_attempts_forget(core_t *core, job_t *job)
{
    while (job->extras->speculative_attempts.count) {
        worker_t *worker = worker_find(core, job->extras->speculative_attempts.at[0].worker);

        speculative_attempt_remove(core, job, worker, job->extras->speculative_attempts.at);
        wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED, .worker = worker});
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
        speculative_attempt_remove(core, job, worker, speculative);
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

void speculative_attempt_on_returned(core_t *core, job_t *job, worker_t *worker,
                                     const Pb__Holding *returned)
{
    const speculative_attempt_t *speculative =
        speculative_attempt_find(job, worker, returned->first, returned->attempt);

    if (speculative)
        speculative_attempt_remove(core, job, worker, speculative);
}

void speculative_attempts_prune(core_t *core, job_t *job)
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
        speculative_attempt_remove(core, job, worker, &job->extras->speculative_attempts.at[i]);
        wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED, .worker = worker});
    }
}
