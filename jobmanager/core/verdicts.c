/* Tells a bad host from a bad task, and retries what is the task's own failure.
 *
 * A failure is provisional while another worker could show that it was the host's: a task that
 * could not start goes on trial elsewhere at once; other failures on a worker that has passed
 * nothing are parked, and the tenth goes on trial for them all, or in a job that has no more tasks
 * the last, once another worker has passed one. Every failure wears down its worker's worth as a
 * witness, so a job that fails everywhere soon runs out of trials. */
#include "jobmanager/core/dispatch.h"
#include "jobmanager/core/tasks.h"

#define STREAK_LIMIT 10U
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

bool stint_is_witness(const stint_t *stint)
{
    return !stint || (stint->standing == STANDING_GOOD &&
                      (stint->passed > 0 || (stint->streak < STREAK_LIMIT && !stint->blamed)));
}

static bool witness_exists(core_t *core, job_t *job, uint32_t but, uint32_t nor)
{
    return worker_other_exists(core, job, but, nor, true);
}

static void stint_set_aside(core_t *core, stint_t *stint, standing_t standing, int64_t how_long)
{
    stint->standing = standing;
    stint->aside_until = core->now.steady + how_long;
    stint_review_later(stint);
    job_touch(core, stint->job);
    dispatch_retract(core, stint->worker);
}

static void stint_restore(core_t *core, stint_t *stint)
{
    stint->standing = STANDING_GOOD;
    stint->strikes = 0;
    job_offer(core, stint->job);
}

static uint32_t task_retries(const job_t *job, uint32_t task)
{
    const override_row_t *own = override_from(job, task);

    return own && own->first <= task && own->has_retries ? own->retries : job->options->retries;
}

static void failure_settle(core_t *core, job_t *job, span_row_t part)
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

static void parked_settle(core_t *core, stint_t *stint)
{
    while (!LIST_EMPTY(&stint->parked))
        failure_settle(core, stint->job, LIST_FIRST(&stint->parked)->row);
}

static stint_t *suspect_of(core_t *core, job_t *job, const span_row_t *part)
{
    return stint_get(job, worker_find(core, part->suspect));
}

static void suspect_acquit(core_t *core, stint_t *suspect)
{
    if (suspect->standing == STANDING_DOUBTED) {
        stint_restore(core, suspect);
        parked_settle(core, suspect);
    }
}

static void stint_blame(core_t *core, stint_t *stint)
{
    job_t *job = stint->job;

    if (!stint->blamed) {
        blame_row_t row = {job->row.id, stint->worker->row.id, stint->reason, stint->code, false};

        core_record(core, (record_t){.kind = RECORD_BLAME, .blame = row});
        outbox_notice(core, true, "worker %s fails tasks of job %lu that succeed elsewhere",
                      stint->worker->row.name, job->row.id);
    }
    stint->passed = 0;
    if (stint->standing != STANDING_BLAMED)
        stint_set_aside(core, stint, STANDING_BLAMED,
                        doubled(FIRST_ASIDE, stint->times_aside++, LONGEST_ASIDE));
    while (!LIST_EMPTY(&stint->parked))
        tasks_requeue(core, job, LIST_FIRST(&stint->parked)->row);
}

void verdict_on_pass(core_t *core, stint_t *stint, const span_row_t *part)
{
    stint->passed += span_size(part);
    stint->streak = stint->strikes = 0;
    if (stint->standing != STANDING_GOOD)
        stint_restore(core, stint);
    parked_settle(core, stint);
    if (part->trial) {
        stint_t *suspect = suspect_of(core, stint->job, part);

        if (suspect->passed == 0 || suspect->standing == STANDING_DOUBTED)
            stint_blame(core, suspect);
    }
}

static bool failed_to_start(const outcome_t *outcome)
{
    return outcome->reason == PB__REASON__NOT_STARTED ||
           outcome->reason == PB__REASON__HOST_FAULT ||
           (outcome->reason == PB__REASON__EXITED &&
            (outcome->code == 126 || outcome->code == 127));
}

static void stint_doubt(core_t *core, stint_t *stint)
{
    if (stint->standing == STANDING_GOOD)
        stint_set_aside(core, stint, STANDING_DOUBTED, FIRST_ASIDE);
}

static void trial_open(core_t *core, stint_t *stint, span_row_t part, trial_t kind)
{
    part.trial = kind;
    part.tries = 1;
    part.suspect = stint->worker->row.id;
    tasks_requeue(core, stint->job, part);
}

/* It failed again. On a worker that passes others, that is the task's own fault. */
static void trial_on_failure(core_t *core, stint_t *stint, span_row_t part, bool start_fault)
{
    job_t *job = stint->job;
    bool telling = stint->passed > 0 && stint->streak < STREAK_LIMIT;

    /* Only a worker that has passed nothing stops being a witness by failing. */
    bool may_go_on = (start_fault && stint->passed == 0) || part.tries < TRIES_LIMIT;

    if (!telling && may_go_on && witness_exists(core, job, part.suspect, part.worker)) {
        part.tries++;
        tasks_requeue(core, job, part);
        return;
    }
    failure_settle(core, job, part);
    suspect_acquit(core, suspect_of(core, job, &part));
}

static void on_first_failure(core_t *core, stint_t *stint, span_row_t part, bool start_fault)
{
    job_t *job = stint->job;

    if ((!start_fault && stint->passed > 0) || !witness_exists(core, job, part.worker, 0)) {
        failure_settle(core, job, part);
    } else if (start_fault) {
        if (stint->streak >= STREAK_LIMIT)
            stint_doubt(core, stint);
        trial_open(core, stint, part, TRIAL_START);
    } else if (stint->strikes >= STREAK_LIMIT && stint->standing == STANDING_GOOD) {
        stint_doubt(core, stint);
        trial_open(core, stint, part, TRIAL_STREAK);
    } else {
        stint->parked_at = LIST_EMPTY(&stint->parked) ? core->now.steady : stint->parked_at;
        part.state = SPAN_PARKED;
        span_put(core, job, part);
    }
}

void verdict_on_failure(core_t *core, stint_t *stint, span_row_t part, const outcome_t *outcome)
{
    job_t *job = stint->job;
    bool start_fault = failed_to_start(outcome);

    stint->failures++;
    if (job->options->at_most_once && outcome->reason != PB__REASON__NOT_STARTED) {
        tasks_fail(core, job, part);
        return;
    }
    if (stint->blamed && stint->passed == 0) {
        part.trial = TRIAL_NONE;
        tasks_requeue(core, job, part);
        stint_blame(core, stint);
        return;
    }
    if (!stint->blamed) {
        stint->reason = outcome->reason;
        stint->code = outcome->code;
    }
    stint->streak += start_fault && stint->passed == 0 ? STREAK_LIMIT : 1;
    stint->strikes++;

    /* It started here, so the worker where it did not stays in doubt. */
    if (part.trial == TRIAL_START && !start_fault)
        part.trial = TRIAL_NONE;
    if (part.trial)
        trial_on_failure(core, stint, part, start_fault);
    else
        on_first_failure(core, stint, part, start_fault);
}

/* Tasks that run together cannot be tried one by one, so they start again without that worker. */
void verdict_on_member_failure(core_t *core, stint_t *stint, span_row_t part,
                               const outcome_t *outcome)
{
    job_t *job = stint->job;

    if (failed_to_start(outcome) && !job->options->at_most_once && part.tries < TRIES_LIMIT) {
        stint_set_aside(core, stint, STANDING_BLAMED, LONGEST_ASIDE);
        job_extras(job)->feasible_until = 0;
        if (together_is_feasible(core, job)) {
            part.tries++;
            tasks_requeue(core, job, part);
            return;
        }
        stint_restore(core, stint);
        job_extras(job)->feasible_until = 0;
    }
    failure_settle(core, job, part);
}

void verdict_on_no_directory(core_t *core, stint_t *stint)
{
    if (stint->standing != STANDING_NO_DIRECTORY)
        stint_set_aside(core, stint, STANDING_NO_DIRECTORY,
                        doubled(DIRECTORY_RECHECK, stint->times_aside++, LONGEST_ASIDE));
}

static bool trial_is_open(job_t *job, const stint_t *suspect)
{
    span_t *span;

    RB_FOREACH (span, span_tree, &job->spans)
        if (span->row.trial && span->row.suspect == suspect->worker->row.id)
            return true;
    return false;
}

static bool stint_may_reach_trial(const stint_t *stint)
{
    const job_t *job = stint->job;

    return stint->worker->row.presence == WORKER_PRESENT && !stint->worker->row.drained &&
           (job->row.cursor <= job->row.total ||
            (stint->held > 0 && stint->strikes + stint->held >= STREAK_LIMIT));
}

/* Whether the job's failures were all on this worker, and its successes all on others. What was
 * counted before a restart of the manager is not known. */
static bool stint_fails_alone(const stint_t *stint)
{
    job_t *job = stint->job;
    uint32_t passed = 0;
    stint_t *other;

    if (stint->passed > 0 || stint->failures < MAX(job->row.failed, 1))
        return false;
    RB_FOREACH (other, stint_tree, &job->stints) {
        if (other != stint && other->failures > 0)
            return false;
        passed += other->passed;
    }
    return passed == job->row.succeeded;
}

/* For a job that runs out of tasks before the tenth failure. True while the question is open. One
 * failure is no reason to run a task again, and one with a retry goes to another worker anyway. */
static bool short_streak_review(core_t *core, stint_t *stint)
{
    job_t *job = stint->job;
    const span_t *parked = LIST_FIRST(&stint->parked);

    if (!parked || stint->standing != STANDING_GOOD || job->options->max_fails ||
        parked->row.failures < task_retries(job, parked->row.first) ||
        stint->strikes + stint->held < 2 || !stint_fails_alone(stint))
        return false;
    if (job->row.succeeded == 0 || stint->held > 0)
        return job->leased > 0 && core->now.steady < stint->parked_at + WAIT_FOR_WITNESS;
    stint_doubt(core, stint);
    trial_open(core, stint, parked->row, TRIAL_STREAK);
    return true;
}

void verdicts_on_end(core_t *core, job_t *job)
{
    stint_t *stint;

    if (job->row.failed == 0 || job->row.succeeded == 0 || job_runs_together(job))
        return;
    RB_FOREACH (stint, stint_tree, &job->stints) {
        blame_row_t row = {job->row.id, stint->worker->row.id, stint->reason, stint->code, true};

        if (!stint->blamed && (stint->failures > 1 || job->row.total <= STREAK_LIMIT) &&
            stint_fails_alone(stint))
            core_record(core, (record_t){.kind = RECORD_BLAME, .blame = row});
    }
}

static void stint_review(core_t *core, stint_t *stint)
{
    job_t *job = stint->job;
    bool doubted = stint->standing == STANDING_DOUBTED;

    if (stint->standing != STANDING_GOOD && core->now.steady >= stint->aside_until) {
        if (doubted && trial_is_open(job, stint))
            stint->aside_until = core->now.steady + FIRST_ASIDE;
        else
            stint_restore(core, stint);
    }
    if ((doubted || !LIST_EMPTY(&stint->parked)) &&
        !witness_exists(core, job, stint->worker->row.id, 0)) {
        suspect_acquit(core, stint);
        parked_settle(core, stint);
    }
    if (stint->standing != STANDING_DOUBTED && !stint_may_reach_trial(stint) &&
        !short_streak_review(core, stint))
        parked_settle(core, stint);
    if (stint->standing == STANDING_GOOD && LIST_EMPTY(&stint->parked)) {
        LIST_REMOVE(stint, in_review);
        stint->under_review = false;
    }
}

void verdicts_review(core_t *core, job_t *job)
{
    stint_t *stint, *next_stint;
    span_t *span, *next_span;

    /* Settling a trial frees or moves that span alone. */
    LIST_FOREACH_SAFE (span, &job->trials, in_list, next_span) {
        span_row_t part = span->row;

        if (!witness_exists(core, job, part.suspect, part.worker)) {
            failure_settle(core, job, part);
            suspect_acquit(core, suspect_of(core, job, &part));
        }
    }
    LIST_FOREACH_SAFE (stint, &job->reviews, in_review, next_stint)
        stint_review(core, stint);
}

/* The job is being cut short, so its provisional failures stand. */
void verdicts_close(core_t *core, job_t *job)
{
    stint_t *stint;

    while (!LIST_EMPTY(&job->trials))
        failure_settle(core, job, LIST_FIRST(&job->trials)->row);
    LIST_FOREACH (stint, &job->reviews, in_review)
        parked_settle(core, stint);
}

/* Standings are not stored, but the spans say enough to go on with each open question. */
void verdicts_recover(core_t *core, job_t *job)
{
    span_t *span;

    RB_FOREACH (span, span_tree, &job->spans) {
        if (span->row.trial) {
            stint_t *suspect = suspect_of(core, job, &span->row);

            suspect->streak = STREAK_LIMIT;
            stint_doubt(core, suspect);
        } else if (span->row.state == SPAN_PARKED) {
            stint_t *stint = stint_get(job, worker_find(core, span->row.worker));

            stint->streak++;
            stint->strikes++;
        }
    }
}
