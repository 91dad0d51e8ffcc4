/* Tells a bad host from a bad task, and retries what is the task's own failure.
 *
 * A failure is provisional while another worker could show that it was the host's: a task that
 * could not start goes on trial elsewhere at once; other failures on a worker that has passed
 * nothing are parked, and the tenth goes on trial for them all, or in a job that has no more tasks
 * the last, once another worker has passed one. Every failure wears down its worker's worth as a
 * witness, so a job that fails everywhere soon runs out of trials. */
#include "jobmanager/core/tasks/attempts/blame.h"
#include "common/task/software_pack.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/attempts/raised_memory.h"
#include "jobmanager/core/tasks/spans.h"
#include "jobmanager/core/tasks/workers/eligibility.h"

#include <stdlib.h>

#define TRIES_LIMIT 3U /* for a trial */
#define FIRST_BACK_OFF (250 * MILLISECOND)
#define LONGEST_BACK_OFF MINUTE
#define FIRST_ASIDE MINUTE
#define LONGEST_ASIDE (30 * MINUTE)
#define WAIT_FOR_WITNESS MINUTE
#define DIRECTORY_RECHECK (10 * SECOND)

static int64_t doubled(int64_t first, unsigned times, int64_t longest)
{
    return MIN(first << MIN(times, 16), longest);
}

static bool trial_has_witness(core_t *core, job_t *job, const span_row_t *part)
{
    return worker_other_exists(core, job, part->suspect, part->worker, part->trial);
}

static void job_worker_set_aside(core_t *core, job_worker_t *job_worker, standing_t standing,
                                 int64_t how_long)
{
    job_worker->standing = standing;
    job_worker->aside_until = core->now.steady + how_long;
    job_worker_review_later(job_worker);
    job_touch(core, job_worker->job);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_BARRED, .worker = job_worker->worker});
}

static void job_worker_restore(core_t *core, job_worker_t *job_worker)
{
    job_worker->standing = STANDING_GOOD;
    job_worker->strikes = 0;
    wake_scheduler(core, (wakeup_t){.reason = WAKE_JOB_HAS_TASKS, .job = job_worker->job->row.id});
}

static uint32_t task_retries(const job_t *job, uint32_t task)
{
    const override_row_t *own = override_from(job, task);

    return own && own->first <= task && own->has_retries ? own->retries : job->options->retries;
}

void failure_settle(core_t *core, job_t *job, span_row_t part)
{
    if (job->row.stop || job->options->at_most_once ||
        part.failures >= task_retries(job, part.first)) {
        tasks_fail(core, job, part);
        return;
    }
    part.ready_at = core->now.steady + doubled(FIRST_BACK_OFF, part.failures, LONGEST_BACK_OFF);
    part.failures++;
    part.trial = TRIAL_NONE;
    tasks_requeue(core, job, part);
}

static void parked_settle(core_t *core, job_worker_t *job_worker)
{
    while (!LIST_EMPTY(&job_worker->parked))
        failure_settle(core, job_worker->job, LIST_FIRST(&job_worker->parked)->row);
}

static job_worker_t *suspect_of(core_t *core, job_t *job, const span_row_t *part)
{
    return job_worker_get(job, worker_find(core, part->suspect));
}

static void suspect_acquit(core_t *core, job_worker_t *suspect)
{
    if (suspect->standing == STANDING_ON_TRIAL) {
        job_worker_restore(core, suspect);
        parked_settle(core, suspect);
    }
}

static void job_worker_blame(core_t *core, job_worker_t *job_worker)
{
    job_t *job = job_worker->job;

    if (!job_worker->blamed) {
        blame_row_t row = {job->row.id, job_worker->worker->row.id, job_worker->reason,
                           job_worker->code, false};

        core_record(core, (record_t){.kind = RECORD_BLAME, .blame = row});
        outbox_notice(core, true, "worker %s fails tasks of job %lu that succeed elsewhere",
                      job_worker->worker->row.name, job->row.id);
        outbox_raise(core, EVENT_WORKER_FAULTY, NULL);
    }
    job_worker->passed = 0;
    if (job_worker->standing != STANDING_BLAMED)
        job_worker_set_aside(core, job_worker, STANDING_BLAMED,
                             doubled(FIRST_ASIDE, job_worker->times_aside++, LONGEST_ASIDE));
    while (!LIST_EMPTY(&job_worker->parked))
        tasks_requeue(core, job, LIST_FIRST(&job_worker->parked)->row);
}

void blame_on_pass(core_t *core, job_worker_t *job_worker, const span_row_t *part)
{
    job_worker->passed += span_size(part);
    job_worker->streak = job_worker->strikes = 0;
    if (job_worker->standing != STANDING_GOOD)
        job_worker_restore(core, job_worker);
    parked_settle(core, job_worker);
    if (part->trial) {
        job_worker_t *suspect = suspect_of(core, job_worker->job, part);

        if (suspect->passed == 0 || suspect->standing == STANDING_ON_TRIAL)
            job_worker_blame(core, suspect);
    }
}

static bool failed_to_start(const outcome_t *outcome)
{
    return outcome->reason == PB__REASON__NOT_STARTED ||
           outcome->reason == PB__REASON__HOST_FAULT ||
           (outcome->reason == PB__REASON__EXITED &&
            (outcome->code == 126 || outcome->code == 127));
}

static void job_worker_put_on_trial(core_t *core, job_worker_t *job_worker)
{
    if (job_worker->standing == STANDING_GOOD)
        job_worker_set_aside(core, job_worker, STANDING_ON_TRIAL, FIRST_ASIDE);
}

static void trial_open(core_t *core, job_worker_t *job_worker, span_row_t part, trial_t kind)
{
    part.trial = kind;
    part.tries = 1;
    part.suspect = job_worker->worker->row.id;
    tasks_requeue(core, job_worker->job, part);
}

/* It failed again. On a worker that passes others, that is the task's own fault. */
static void trial_on_failure(core_t *core, job_worker_t *job_worker, span_row_t part,
                             bool start_fault)
{
    job_t *job = job_worker->job;
    bool telling = job_worker->passed > 0 && job_worker->streak < STREAK_LIMIT;

    /* Only a worker that has passed nothing stops being a witness by failing. */
    bool may_go_on = (start_fault && job_worker->passed == 0) || part.tries < TRIES_LIMIT;

    if (!telling && may_go_on && trial_has_witness(core, job, &part)) {
        part.tries++;
        tasks_requeue(core, job, part);
        return;
    }
    failure_settle(core, job, part);
    suspect_acquit(core, suspect_of(core, job, &part));
}

static void on_first_failure(core_t *core, job_worker_t *job_worker, span_row_t part,
                             bool start_fault)
{
    job_t *job = job_worker->job;

    /* Another worker may lack the memory that it was given, and so could show nothing. */
    if ((!start_fault && (job_worker->passed > 0 || part.raised_memory)) ||
        !worker_other_exists(core, job, part.worker, 0, start_fault ? TRIAL_START : TRIAL_STREAK)) {
        failure_settle(core, job, part);
    } else if (start_fault) {
        if (job_worker->streak >= STREAK_LIMIT)
            job_worker_put_on_trial(core, job_worker);
        trial_open(core, job_worker, part, TRIAL_START);
    } else if (job_worker->strikes >= STREAK_LIMIT && job_worker->standing == STANDING_GOOD) {
        job_worker_put_on_trial(core, job_worker);
        trial_open(core, job_worker, part, TRIAL_STREAK);
    } else {
        job_worker->parked_at =
            LIST_EMPTY(&job_worker->parked) ? core->now.steady : job_worker->parked_at;
        part.state = SPAN_PARKED;
        span_put(core, job, part);
    }
}

/* More memory is a likelier cure than another worker, and says nothing against this one. */
static bool retry_with_more_memory(core_t *core, job_t *job, span_row_t part,
                                   const outcome_t *outcome)
{
    if (outcome->reason != PB__REASON__OUT_OF_MEMORY || part.trial ||
        part.failures >= task_retries(job, part.first))
        return false;

    uint32_t raised = memory_raise(core, job, &part, outcome->peak_memory);

    if (raised <= part.raised_memory)
        return false;
    part.raised_memory = raised;
    failure_settle(core, job, part);
    return true;
}

void blame_on_failure(core_t *core, job_worker_t *job_worker, span_row_t part,
                      const outcome_t *outcome)
{
    job_t *job = job_worker->job;
    bool start_fault = failed_to_start(outcome);

    if (retry_with_more_memory(core, job, part, outcome))
        return;
    job_worker->failures++;
    if (job->options->at_most_once && outcome->reason != PB__REASON__NOT_STARTED) {
        tasks_fail(core, job, part);
        return;
    }
    if (job_worker->blamed && job_worker->passed == 0) {
        part.trial = TRIAL_NONE;
        tasks_requeue(core, job, part);
        job_worker_blame(core, job_worker);
        return;
    }
    if (!job_worker->blamed) {
        job_worker->reason = outcome->reason;
        job_worker->code = outcome->code;
    }
    job_worker->streak += start_fault && job_worker->passed == 0 ? STREAK_LIMIT : 1;
    job_worker->strikes++;
    job_worker->starts = !start_fault;

    /* It started here, so the worker where it did not stays on trial. */
    if (part.trial == TRIAL_START && !start_fault)
        part.trial = TRIAL_NONE;

    /* It had started on the suspect, so not starting here is no result for it. */
    if (part.trial == TRIAL_STREAK && start_fault && !trial_has_witness(core, job, &part)) {
        suspect_acquit(core, suspect_of(core, job, &part));
        part.trial = TRIAL_NONE;
    }
    if (part.trial)
        trial_on_failure(core, job_worker, part, start_fault);
    else
        on_first_failure(core, job_worker, part, start_fault);
}

/* Tasks that run together cannot be tried one by one, so they start again without that worker. */
void blame_on_member_failure(core_t *core, job_worker_t *job_worker, span_row_t part,
                             const outcome_t *outcome)
{
    job_t *job = job_worker->job;

    if (failed_to_start(outcome) && !job->options->at_most_once && part.tries < TRIES_LIMIT) {
        job_worker_set_aside(core, job_worker, STANDING_BLAMED, LONGEST_ASIDE);
        job_extras(job)->feasible_until = 0;
        if (together_is_feasible(core, job)) {
            part.tries++;
            tasks_requeue(core, job, part);
            return;
        }
        job_worker_restore(core, job_worker);
        job_extras(job)->feasible_until = 0;
    }
    part.state = SPAN_DOUBTED;
    span_put(core, job, part);
}

void blame_on_no_directory(core_t *core, job_worker_t *job_worker, const outcome_t *outcome)
{
    const stream_t *note = &outcome->streams[PB__STREAM__NOTE];

    free(job_worker->unsuited);
    job_worker->unsuited = outcome->code == SOFTWARE_LACKING_CODE && note->data
                               ? mem_format("%.*s", (int)MIN(note->size, KIB), note->data)
                               : NULL;
    if (job_worker->standing != STANDING_NO_DIRECTORY)
        job_worker_set_aside(core, job_worker, STANDING_NO_DIRECTORY,
                             doubled(DIRECTORY_RECHECK, job_worker->times_aside++, LONGEST_ASIDE));
}

static bool trial_is_open(job_t *job, const job_worker_t *suspect)
{
    span_t *span;

    RB_FOREACH (span, span_tree, &job->spans)
        if (span->row.trial && span->row.suspect == suspect->worker->row.id)
            return true;
    return false;
}

static bool job_worker_may_reach_trial(const job_worker_t *job_worker)
{
    const job_t *job = job_worker->job;

    return job_worker->worker->row.presence == WORKER_PRESENT && !job_worker->worker->row.drained &&
           (job->row.cursor <= job->row.total ||
            (job_worker->held > 0 && job_worker->strikes + job_worker->held >= STREAK_LIMIT));
}

/* Whether the job's failures were all on this worker, and its successes all on others. What was
 * counted before a restart of the manager is not known. */
static bool job_worker_fails_alone(const job_worker_t *job_worker)
{
    job_t *job = job_worker->job;
    uint32_t passed = 0;
    job_worker_t *other;

    if (job_worker->passed > 0 || job_worker->failures < MAX(job->row.failed, 1))
        return false;
    RB_FOREACH (other, job_worker_tree, &job->job_workers) {
        if (other != job_worker && other->failures > 0)
            return false;
        passed += other->passed;
    }
    return passed == job->row.succeeded;
}

/* For a job that runs out of tasks before the tenth failure. True while the question is open. One
 * failure is no reason to run a task again, and one with a retry goes to another worker anyway. */
static bool short_streak_review(core_t *core, job_worker_t *job_worker)
{
    job_t *job = job_worker->job;
    const span_t *parked = LIST_FIRST(&job_worker->parked);

    if (!parked || job_worker->standing != STANDING_GOOD || job->options->max_fails ||
        parked->row.failures < task_retries(job, parked->row.first) ||
        job_worker->strikes + job_worker->held < 2 || !job_worker_fails_alone(job_worker))
        return false;
    if (job->row.succeeded == 0 || job_worker->held > 0)
        return job->leased > 0 && core->now.steady < job_worker->parked_at + WAIT_FOR_WITNESS;
    job_worker_put_on_trial(core, job_worker);
    trial_open(core, job_worker, parked->row, TRIAL_STREAK);
    return true;
}

void blame_on_end(core_t *core, job_t *job)
{
    job_worker_t *job_worker;

    if (job->row.failed == 0 || job->row.succeeded == 0 || job_runs_together(job))
        return;
    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers) {
        blame_row_t row = {job->row.id, job_worker->worker->row.id, job_worker->reason,
                           job_worker->code, true};

        if (!job_worker->blamed && (job_worker->failures > 1 || job->row.total <= STREAK_LIMIT) &&
            job_worker_fails_alone(job_worker))
            core_record(core, (record_t){.kind = RECORD_BLAME, .blame = row});
    }
}

static void job_worker_review(core_t *core, job_worker_t *job_worker)
{
    job_t *job = job_worker->job;
    bool on_trial = job_worker->standing == STANDING_ON_TRIAL;

    if (job_worker->standing != STANDING_GOOD && core->now.steady >= job_worker->aside_until) {
        if (on_trial && trial_is_open(job, job_worker))
            job_worker->aside_until = core->now.steady + FIRST_ASIDE;
        else
            job_worker_restore(core, job_worker);
    }
    if ((on_trial || !LIST_EMPTY(&job_worker->parked)) &&
        !worker_other_exists(core, job, job_worker->worker->row.id, 0, TRIAL_STREAK)) {
        suspect_acquit(core, job_worker);
        parked_settle(core, job_worker);
    }
    if (job_worker->standing != STANDING_ON_TRIAL && !job_worker_may_reach_trial(job_worker) &&
        !short_streak_review(core, job_worker))
        parked_settle(core, job_worker);
    if (job_worker->standing == STANDING_GOOD && LIST_EMPTY(&job_worker->parked)) {
        LIST_REMOVE(job_worker, in_review);
        job_worker->under_review = false;
    }
}

void blame_review(core_t *core, job_t *job)
{
    job_worker_t *job_worker, *next_job_worker;
    span_t *span, *next_span;

    /* Settling a trial frees or moves that span alone. */
    LIST_FOREACH_SAFE (span, &job->trials, in_list, next_span) {
        span_row_t part = span->row;

        if (!trial_has_witness(core, job, &part)) {
            failure_settle(core, job, part);
            suspect_acquit(core, suspect_of(core, job, &part));
        }
    }
    LIST_FOREACH_SAFE (job_worker, &job->reviews, in_review, next_job_worker)
        job_worker_review(core, job_worker);
}

/* The job is being cut short, so its provisional failures stand. */
void blame_close(core_t *core, job_t *job)
{
    job_worker_t *job_worker;

    while (!LIST_EMPTY(&job->trials))
        failure_settle(core, job, LIST_FIRST(&job->trials)->row);
    LIST_FOREACH (job_worker, &job->reviews, in_review)
        parked_settle(core, job_worker);
}

/* Standings are not stored, but the spans say enough to go on with each open question. */
void blame_recover(core_t *core, job_t *job)
{
    span_t *span;

    RB_FOREACH (span, span_tree, &job->spans) {
        if (span->row.trial) {
            job_worker_t *suspect = suspect_of(core, job, &span->row);

            suspect->streak = STREAK_LIMIT;
            job_worker_put_on_trial(core, suspect);
        } else if (span->row.state == SPAN_PARKED) {
            job_worker_t *job_worker = job_worker_get(job, worker_find(core, span->row.worker));

            job_worker->streak++;
            job_worker->strikes++;
        }
    }
}
