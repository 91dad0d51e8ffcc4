/* What follows from a change to a job: limits, its end, its expiry, and its next alarm. */
#include "jobmanager/core/requests/jobs/lifecycle.h"
#include "jobmanager/core/requests/jobs/clients.h"
#include "jobmanager/core/requests/jobs/job_info.h"
#include "jobmanager/core/requests/jobs/retry.h"
#include "jobmanager/core/requests/jobs/waiters.h"
#include "jobmanager/core/schedule/scheduler.h"
#include "jobmanager/core/schedule/speculation.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/attempts/blame.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/attempts/speculative.h"
#include "jobmanager/core/tasks/attempts/together.h"
#include "jobmanager/core/tasks/dependencies.h"
#include "jobmanager/core/tasks/held/held_copies.h"
#include "jobmanager/core/tasks/held/held_reports.h"
#include "jobmanager/core/tasks/job_stop.h"

#define REVIEW_INTERVAL SECOND
#define KEEP_FOR_REUSE (30 * DAY)

void job_destroy(core_t *core, job_t *job)
{
    job_folder_t folder = {job->owner, job->key};

    waiters_refuse(core, job, NULL, PB__REFUSAL__CAUSE__NOT_FOUND,
                   arena_format(outbox_arena(core), "job %lu was destroyed", job->row.id));
    job_drop_from_workers(core, job);
    held_on_destroy(core, job);
    if (!job->row.ended_at)
        fed_job_release(core, job);
    dependants_wake(core, job);
    scheduler_forget_job(core, job);
    core_record(core, (record_t){.kind = RECORD_CLUSTER, .cluster = core->cluster});
    core_record(core, (record_t){.kind = RECORD_JOB_GONE, .tasks.job = job->row.id});
    VECTOR_PUSH(core->batch->destroyed, folder);
}

static void job_end(core_t *core, job_t *job)
{
    job_row_t row = job->row;
    job_worker_t *job_worker, *next;

    if (row.cut_off && !row.stop)
        row.stop = STOP_INCOMPLETE;
    row.ended_at = MAX(core->now.wall, MAX(row.started_at, job->submitted_at));
    row.held &= row.skipped > 0 || row.stop == STOP_FEEDER; /* another's retry may reopen it */
    job_record(core, job, row);
    if (job->options->mail && !job->options->preview)
        job_tell_end(core, job);
    job_drop_from_workers(core, job);
    if (!job->options->ephemeral)
        recent_forget_job(core, job);
    blame_on_end(core, job);
    RB_FOREACH_SAFE (job_worker, job_worker_tree, &job->job_workers, next)
        if (!job_worker->blamed && !job_worker->suspected)
            job_worker_free(job_worker);
    if (job->extras->timeout_at)
        job_extras(job)->timeout_at = 0;
    run_times_remember(core, job);
    fed_job_release(core, job);
    core->active_at = core->now.steady;
}

static int64_t steady_after(const core_t *core, int64_t wall, int64_t delay)
{
    return core->now.steady + delay - MAX(core->now.wall - wall, 0);
}

/* Fixed in steady time once, so that a step of the wall clock ends no job early. */
static int64_t job_timeout_at(core_t *core, job_t *job)
{
    int64_t limit = (int64_t)job->options->job_timeout;

    if (!limit || !job->row.started_at || job->row.ended_at || job->row.stop)
        return NEVER;
    if (!job->extras->timeout_at)
        job_extras(job)->timeout_at = MAX(steady_after(core, job->row.started_at, limit), 1);
    return job->extras->timeout_at;
}

static int64_t job_expires_at(const core_t *core, const job_t *job)
{
    const Pb__JobOptions *options = job->options;
    int64_t at = client_expires_at(core, job), keep = core->settings.keep_delivered;
    int64_t unneeded_at = job->row.delivered_at
                              ?: options->reuse && options->ephemeral ? job->row.ended_at
                                                                      : 0;

    if (at != NEVER)
        return at;
    if (unneeded_at)
        at = steady_after(core, unneeded_at, options->reuse ? MAX(keep, KEEP_FOR_REUSE) : keep);
    if (core->settings.keep && job->row.ended_at)
        at = MIN(at, steady_after(core, job->row.ended_at, core->settings.keep));
    return at;
}

/* The next run of its program will want the results that it has. */
static bool job_outlives_program(core_t *core, job_t *job)
{
    job_row_t row = job->row;

    if (!job->options->reuse || job->options->preview || !job->options->ephemeral || row.kept ||
        !row.succeeded || core->disk == DISK_FULL)
        return false;
    row.kept = true;
    job_record(core, job, row);
    if (!row.ended_at)
        job_stop(core, job, STOP_CANCELLED);
    return true;
}

/* Back-offs end and standings lapse with time alone. */
static int64_t job_review_at(core_t *core, job_t *job)
{
    bool watched = scheduler_holds_back(core, job) || (job->options->speculate && job->leased) ||
                   (job->ready && job_runs_together(job)) ||
                   (job->extras->reuse.ready.count && core->disk != DISK_FINE);

    if (job->row.ended_at || (RB_EMPTY(&job->waiting) && LIST_EMPTY(&job->reviews) && !watched))
        return NEVER;

    span_t probe = {.row.ready_at = core->now.steady + 1};
    const span_t *next = RB_NFIND(waiting_tree, &job->waiting, &probe);

    return MIN(core->now.steady + REVIEW_INTERVAL, next ? next->row.ready_at : NEVER);
}

static void job_on_alarm(core_t *core, alarm_t *alarm)
{
    job_t *job = CONTAINER_OF(alarm, job_alarm_t, alarm)->job;

    job_alarm_free(core, job);
    if (job_expires_at(core, job) <= core->now.steady && !dependant_unended(core, job) &&
        !job_outlives_program(core, job)) {
        job_destroy(core, job);
        return;
    }
    job->alarm_due = true;
    wake_scheduler(core, (wakeup_t){.reason = WAKE_JOB_DUE, .job = job->row.id});
    job_touch(core, job);
}

static bool job_is_complete(const job_t *job)
{
    return !job->row.open && !job->row.staged && !job->row.reopening &&
           !job->options->is_template && job_ended_tasks(job) == job->row.total &&
           (job->row.stop || job->row.total || !job_awaits_prerequisites(job));
}

static void job_review(core_t *core, job_t *job)
{
    uint32_t max_fails = job->row.reopening ? 0 : job->options->max_fails;

    blame_review(core, job);
    if (job_runs_together(job))
        together_review(core, job); /* first, so that its copies exist before they are skipped */
    dependencies_review(core, job);
    if (job->options->speculate)
        speculative_attempts_prune(core, job);
    if (job->options->speculate && job->alarm_due)
        speculation_start(core, job);
    if (!job_is_complete(job) && max_fails && job->row.failed >= max_fails)
        job_stop(core, job, STOP_MAX_FAILS);
    if (!job_is_complete(job) && job_timeout_at(core, job) <= core->now.steady)
        job_stop(core, job, STOP_TIMEOUT);

    bool copying = job_is_complete(job) && job->extras->held.to_copy;

    if (copying && !job->copying)
        copies_defer(core, job);
    job->end_told &= copying == job->copying; /* some wait for the end itself */
    job->copying = copying;
    if (job_is_complete(job) && !copying)
        job_end(core, job);
}

static void job_settle(core_t *core, job_t *job)
{
    retry_review(core, job);
    if (!job->row.ended_at)
        job_review(core, job);
    job->alarm_due = false;
    dependencies_tell(core, job);
    waiters_wake(core, job);
    client_review(core, job);

    /* An expiry that a dependant holds up is looked at again later. */
    int64_t expires_at = job_expires_at(core, job);
    int64_t at = MIN(job_timeout_at(core, job), job_review_at(core, job));

    if (expires_at <= core->now.steady && job->extras->dependants.count)
        expires_at = core->now.steady + MINUTE;
    at = MIN(at, MIN(expires_at, client_review_at(core, job)));
    if (at >= (job->alarm ? job->alarm->alarm.at : NEVER))
        return;
    job->alarm = job->alarm ?: mem_copy(&(job_alarm_t){.job = job}, sizeof *job->alarm);
    alarm_set(core, &job->alarm->alarm, at, job_on_alarm);
}

void jobs_settle(core_t *core)
{
    for (job_t *job; (job = TAILQ_FIRST(&core->touched));) {
        do /* a waiter may ask for a result that then has to be made again */
            job_settle(core, job);
        while ((job->recheck_blocked && !job->row.ended_at) || job->extras->just_ended.count);
        TAILQ_REMOVE(&core->touched, job, in_touched);
        job->touched = false;
    }
}
