/* With --speculate, a straggler is also started on an idle worker, and the first success wins. */
#include "jobmanager/core/dispatch.h"
#include "jobmanager/core/lineup.h"
#include "jobmanager/core/pace.h"
#include "jobmanager/core/tasks.h"

#define STRAGGLING 1.5
#define YOUNGEST_STRAGGLER SECOND
#define IDLE_EXAMINED 64

const twin_t *twin_find(const job_t *job, const worker_t *worker, uint32_t task, uint32_t attempt)
{
    for (const twin_t *twin = job->extras->twins.at;
         twin && twin < job->extras->twins.at + job->extras->twins.count; twin++)
        if (twin->task == task && twin->attempt == attempt && twin->worker == worker->row.id)
            return twin;
    return NULL;
}

static void twin_remove(job_t *job, worker_t *worker, const twin_t *twin)
{
    worker->twins--;
    job->extras->twins.at[twin - job->extras->twins.at] =
        job->extras->twins.at[job->extras->twins.count - 1];
    job_extras(job)->twins.count--;
}

void twins_forget(core_t *core, job_t *job)
{
    while (job->extras->twins.count) {
        worker_t *worker = worker_find(core, job->extras->twins.at[0].worker);

        twin_remove(job, worker, job->extras->twins.at);
        worker_reconsider(core, worker);
    }
}

static const span_t *twin_original(job_t *job, const twin_t *twin)
{
    const span_t *span = span_holding(job, twin->task);

    return span && span->row.state == SPAN_LEASED && span->row.twinned &&
                   span->row.attempt + 1 == twin->attempt
               ? span
               : NULL;
}

/* A twin that succeeds takes the lease over, so its outcome then counts like any other. */
bool twin_on_outcome(core_t *core, job_t *job, worker_t *worker, const outcome_t *outcome)
{
    const twin_t *twin = twin_find(job, worker, outcome->task, outcome->attempt);
    const span_t *original = twin ? twin_original(job, twin) : NULL;

    if (twin)
        twin_remove(job, worker, twin);
    if (!original || outcome->reason != PB__REASON__SUCCEEDED)
        return false;

    span_row_t part = span_part(original, outcome->task, outcome->task);
    worker_t *slower = worker_find(core, part.worker);

    lease_tell_cancel(core, &part);
    slower->dying++;
    part.worker = worker->row.id;
    part.attempt = outcome->attempt;
    part.twinned = false;
    span_put(core, job, part);
    return true;
}

void twin_on_returned(job_t *job, worker_t *worker, const Pb__Holding *returned)
{
    const twin_t *twin = twin_find(job, worker, returned->first, returned->attempt);

    if (twin)
        twin_remove(job, worker, twin);
}

static void twins_prune(core_t *core, job_t *job)
{
    for (size_t i = job->extras->twins.count; i-- > 0;) {
        twin_t twin = job->extras->twins.at[i];
        worker_t *worker = worker_find(core, twin.worker);
        bool connected = worker->peer && worker->session == twin.session;

        if (connected && twin_original(job, &twin))
            continue;

        /* A Cancel names no attempt, so it must not reach a later one on that worker. */
        const span_t *span = span_holding(job, twin.task);

        if (connected && !(span && span_is_leased(&span->row) && span->row.worker == twin.worker)) {
            lease_tell_cancel(
                core, &(span_row_t){job->row.id, twin.task, twin.task, .worker = twin.worker});
            worker->dying++;
        }
        twin_remove(job, worker, &job->extras->twins.at[i]);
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

static void straggler_twin(core_t *core, job_t *job, worker_t *worker, const running_t *running)
{
    double age = (double)(core->now.wall - running->started_at);
    double expected = pace_task_time(job, worker);
    range_t task = {running->task, running->task};
    worker_t *idle = age > YOUNGEST_STRAGGLER ? idle_fastest(core, job, worker) : NULL;
    span_row_t part;

    if (!idle || !lease_find(job, worker, running->attempt, &task, &part) || part.twinned ||
        part.state != SPAN_LEASED ||
        (age < STRAGGLING * expected && expected - age < STRAGGLING * pace_task_time(job, idle)))
        return;
    part.twinned = true;
    span_put(core, job, part);
    part.attempt++;
    VECTOR_PUSH(job_extras(job)->twins,
                (twin_t){part.first, part.attempt, idle->row.id, idle->session});
    idle->twins++;
    assign_send(core, job, idle, &part);
    worker_relist(core, idle);
}

void twins_review(core_t *core, job_t *job)
{
    stint_t *stint;

    twins_prune(core, job);
    if (!job->rang || !job->plain || job->work == 0 || job_backlog(job) > 0 || job->row.held ||
        job_room(job) <= job->extras->twins.count || core->cluster.paused ||
        core->disk != DISK_FINE)
        return;
    RB_FOREACH (stint, stint_tree, &job->stints)
        for (size_t i = 0; i < stint->worker->running.count; i++)
            if (stint->worker->running.at[i].job == job->row.id &&
                job_room(job) > job->extras->twins.count)
                straggler_twin(core, job, stint->worker, &stint->worker->running.at[i]);
}
