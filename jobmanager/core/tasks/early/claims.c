#include "jobmanager/core/tasks/early/claims.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/homes.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/early/early.h"
#include "jobmanager/core/tasks/spans.h"
#include "jobmanager/core/tasks/workers/presence.h"

typedef enum {
    CLAIM_STALE,
    CLAIM_WAITS,
    CLAIM_READY,
} claim_state_t;

static void on_patience_end(core_t *core, alarm_t *alarm)
{
    (void)core;
    (void)alarm; /* the review that follows finds it clear */
}

/* A client may need the first of these times to notice that the manager has started again. */
static void patience_renew(core_t *core)
{
    alarm_set(core, &core->claims.patience,
              core->now.steady + SILENCE_LIMIT + core->settings.worker_lease, on_patience_end);
}

void claims_await(core_t *core, job_t *job)
{
    if (job->row.ended_at)
        return;
    if (job_may_go_early(job)) {
        job->awaits_claims = true;
        VECTOR_PUSH(core->claims.jobs, job->row.id);
        job_changed(core, job);
    } else if (job_may_be_read_ahead(job) && job_backlog(job) > 0) {
        core->claims.hold_all = true;
    } else {
        return;
    }
    if (!core->claims.are_awaited)
        patience_renew(core);
    core->claims.are_awaited = true;
}

bool job_awaits_claims(const core_t *core, const job_t *job)
{
    return job->awaits_claims || (core->claims.hold_all && job_may_be_read_ahead(job));
}

static claim_state_t span_claim_state(const span_row_t *span, const worker_t *worker)
{
    if (span->attempt != 1)
        return CLAIM_STALE;
    if (span->state == SPAN_WAITING)
        return CLAIM_READY;
    /* The other worker may have handed it back just before the crash. */
    return span->state == SPAN_BLOCKED ||
                   (span->state == SPAN_LEASED && span->worker != worker->row.id)
               ? CLAIM_WAITS
               : CLAIM_STALE;
}

/* Of the run's first task; cuts the run to the tasks that share it. */
static claim_state_t claim_state(const core_t *core, job_t *job, const worker_t *worker,
                                 range_t *run)
{
    if (!job || !job_awaits_claims(core, job) || job->row.stop)
        return CLAIM_STALE;
    if (run->first > job->row.total)
        return job->row.open ? CLAIM_WAITS : CLAIM_STALE;
    run->last = MIN(run->last, job->row.total);
    if (run->first >= job->row.cursor)
        return CLAIM_READY;

    const span_t *span = span_from(job, run->first);

    if (span && span->row.first <= run->first) {
        run->last = MIN(run->last, span->row.last);
        return span_claim_state(&span->row, worker);
    }
    run->last = MIN(run->last, (span ? span->row.first : job->row.cursor) - 1);
    return CLAIM_STALE;
}

/* A worker that only its own user may use cannot have had another's task. */
static job_t *claimed_job(core_t *core, const worker_t *worker, const Pb__Holding *held,
                          uint32_t epoch)
{
    job_t *job = core->claims.are_awaited && held->attempt == 1 && epoch == core->cluster.epoch
                     ? job_find(core, held->job)
                     : NULL;

    return job && (!worker->row.scope || worker->row.scope == job->owner) ? job : NULL;
}

static void lease_restore(core_t *core, job_t *job, const worker_t *worker, range_t run)
{
    cursor_advance(core, job, run.last, SPAN_WAITING);

    span_row_t part = span_part(span_holding(job, run.first), run.first, run.last);
    job_row_t row = job->row;

    part.state = SPAN_LEASED;
    part.worker = worker->row.id;
    if (job->extras->homes)
        homes_unqueue(job, run);
    span_put(core, job, part);
    row.started_at = row.started_at ?: core->now.wall;
    job_record(core, job, row);
    patience_renew(core);
}

void claims_adopt(core_t *core, worker_t *worker, const Pb__Holding *held, uint32_t epoch)
{
    job_t *job = claimed_job(core, worker, held, epoch);
    uint32_t last = held->first + held->count - 1;

    for (range_t run = {held->first, last}; job && run.first <= last;
         run = (range_t){run.last + 1, last})
        if (claim_state(core, job, worker, &run) == CLAIM_READY)
            lease_restore(core, job, worker, run);
}

bool claims_keep(core_t *core, worker_t *worker, const Pb__Holding *held, uint32_t epoch,
                 range_t *run)
{
    if (claim_state(core, claimed_job(core, worker, held, epoch), worker, run) != CLAIM_WAITS)
        return false;
    VECTOR_PUSH(worker->claims, (claim_t){held->job, *run});
    return true;
}

static bool claims_all_wait(core_t *core, const worker_t *worker)
{
    for (size_t i = 0; i < worker->claims.count; i++) {
        job_t *job = job_find(core, worker->claims.at[i].job);
        range_t all = worker->claims.at[i].tasks;

        for (range_t run = all; run.first <= all.last; run = (range_t){run.last + 1, all.last})
            if (claim_state(core, job, worker, &run) != CLAIM_WAITS)
                return false;
    }
    return true;
}

static void hello_ask(core_t *core, worker_t *worker)
{
    outbox_to_session(core, worker, PB__MESSAGE__BODY_RESYNC);
    session_close(core, worker);
}

static void wait_end(core_t *core)
{
    cluster_row_t cluster = core->cluster;

    cluster.epoch++;
    core_record(core, (record_t){.kind = RECORD_CLUSTER, .cluster = cluster});
    core->claims.are_awaited = false;
    core->claims.ended_in = core->batch_serial;
    alarm_clear(core, &core->claims.patience);
    while (core->claims.jobs.count) {
        job_t *job = job_find(core, core->claims.jobs.at[--core->claims.jobs.count]);

        if (job) {
            job->awaits_claims = false;
            job_changed(core, job);
        }
    }
    for (size_t i = 0; i < core->workers.count; i++)
        if (core->workers.at[i]->peer && core->workers.at[i]->claims.count)
            hello_ask(core, core->workers.at[i]);
}

void claims_review(core_t *core)
{
    bool is_settled = true, all_have_spoken = true;

    if (!core->claims.are_awaited)
        return;
    for (size_t i = 0; i < core->workers.count; i++) {
        worker_t *worker = core->workers.at[i];

        if (worker->row.presence != WORKER_PRESENT)
            continue;
        if (worker->peer && !claims_all_wait(core, worker))
            hello_ask(core, worker);
        is_settled &= worker->claims.count == 0;
        all_have_spoken &= worker->peer || (worker->session && worker->claims.count == 0);
    }
    if (all_have_spoken && core->claims.hold_all) {
        core->claims.hold_all = false;
        wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
    }
    if (all_have_spoken &&
        (is_settled || (!core->claims.patience.serial && core->disk == DISK_FINE)))
        wait_end(core);
}

void claims_on_disk_change(core_t *core)
{
    if (core->claims.are_awaited)
        patience_renew(core);
}
