/* How a leased task comes back: with an outcome, unstarted, or not at all. */
#include "jobmanager/core/tasks/attempts/attempts.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/attempts/blame.h"
#include "jobmanager/core/tasks/attempts/lost_attempts.h"
#include "jobmanager/core/tasks/attempts/run_times.h"
#include "jobmanager/core/tasks/attempts/speculative.h"
#include "jobmanager/core/tasks/attempts/together.h"
#include "jobmanager/core/tasks/checkpoint_rows.h"
#include "jobmanager/core/tasks/held/held_reports.h"
#include "jobmanager/core/tasks/outcome_rows.h"
#include "jobmanager/core/tasks/spans.h"
#include "jobmanager/core/tasks/usage.h"

#include <stdlib.h>

/* One that was cut short can show only that tasks take longer than was thought. */
static bool outcome_tells_time(const job_t *job, const outcome_t *outcome)
{
    return (outcome->reason != PB__REASON__CANCELLED && outcome->reason != PB__REASON__EVICTED) ||
           (job->samples && outcome->duration > (uint64_t)job->task_time);
}

static void passes_apply(core_t *core, job_worker_t *job_worker, ranges_t *passed)
{
    span_row_t part;

    for (size_t i = 0; i < passed->count; i++) {
        /* The tasks may lie in several spans, and not all on one attempt. */
        while (span_next_part(job_worker->job, &passed->at[i], &part)) {
            if (job_runs_together(job_worker->job))
                together_on_pass(core, job_worker->job, part);
            else
                tasks_succeed(core, job_worker->job, part);
            blame_on_pass(core, job_worker, &part);
        }
    }
    passed->count = 0;
}

/* Through no fault of its own. A task whose checkpoint is damaged is recalled, and does not start.
 */
static bool attempt_was_stopped(const job_t *job, const span_row_t *lease, Pb__Reason reason)
{
    return reason == PB__REASON__EVICTED || reason == PB__REASON__CANCELLED ||
           (lease->state == SPAN_RECALLED &&
            (job_runs_together(job) || reason == PB__REASON__NOT_STARTED)) ||
           (job_runs_together(job) && job->requeued > 0); /* it was about to be recalled */
}

static void on_unsuccessful(core_t *core, job_worker_t *job_worker, span_row_t part,
                            const outcome_t *outcome)
{
    job_t *job = job_worker->job;

    if (part.state == SPAN_CANCELLING) {
        tasks_cancel(core, job, part);
    } else if (outcome->reason == PB__REASON__NO_DIRECTORY) {
        tasks_return(core, job, part);
        blame_on_no_directory(core, job_worker, outcome);
    } else if (!attempt_was_stopped(job, &part, outcome->reason)) {
        span_next_attempt(&part);
        (job_runs_together(job) ? blame_on_member_failure : blame_on_failure)(core, job_worker,
                                                                              part, outcome);
    } else if (job->options->at_most_once) {
        (outcome->reason == PB__REASON__CANCELLED ? tasks_cancel : tasks_fail)(core, job, part);
    } else {
        if (part.state == SPAN_LEASED)
            run_times_on_evicted(core, job_worker);
        span_next_attempt(&part);
        part.trial = TRIAL_NONE;
        tasks_requeue(core, job, part);
        if (outcome->reason == PB__REASON__EVICTED)
            together_on_loss(core, job);
    }
}

/* An outcome counts only if it comes from the task's current attempt: a worker that was cut off
 * may report a task that has since been given to another. `lease` remembers the last match. */
static bool outcome_is_current(job_t *job, const worker_t *worker, const outcome_t *outcome,
                               span_row_t *lease)
{
    if (outcome->task < lease->first || outcome->task > lease->last) {
        const span_t *span = span_holding(job, outcome->task);

        if (!span)
            return false;
        *lease = span->row;
    }
    return span_is_leased(lease) && lease->worker == worker->row.id &&
           lease->attempt == outcome->attempt;
}

/* Of a task whose result was lost, which `part` is. Returns whether the outcome is to be stored. */
static bool on_remade(core_t *core, job_worker_t *job_worker, span_row_t part,
                      const outcome_t *outcome, const Pb__Report *report)
{
    job_t *job = job_worker->job;

    if (outcome->reason != PB__REASON__SUCCEEDED) {
        if (outcome->reason != PB__REASON__NO_DIRECTORY)
            outcomes_make_up(core, job, part.worker, *outcome, outcome->task);
        on_unsuccessful(core, job_worker, part, outcome);
        return false;
    }

    success_t success = held_on_success(core, job, &part, outcome, report);

    (success == SUCCESS_REFUSED ? tasks_fail : tasks_succeed)(core, job, part);
    blame_on_pass(core, job_worker, &part);
    return success == SUCCESS_STANDS;
}

void attempts_on_outcomes(core_t *core, worker_t *worker, const Pb__Outcomes *outcomes,
                          const Pb__Report *report)
{
    job_t *job = job_find(core, outcomes->job);
    job_worker_t *job_worker = job ? job_worker_find(job, worker) : NULL;

    if (!job_worker || (job_worker->held == 0 && job->extras->speculative_attempts.count == 0))
        return;

    bool *accepted = arena_alloc(outbox_arena(core), outcomes->n_tasks);
    uint32_t *raised = job->has_raised_memory
                           ? arena_alloc(outbox_arena(core), outcomes->n_tasks * sizeof *raised)
                           : NULL;
    outcomes_reader_t reader = {.from = outcomes};
    span_row_t lease = {0};
    ranges_t passed = {0}; /* gathered, so that a run of them is one change */
    uint64_t total_time = 0;
    uint32_t ended = 0, timed = 0;

    outcomes_record(core, job, worker->row.id, outcomes, accepted, raised);
    for (outcome_t outcome; outcomes_next(&reader, &outcome);) {
        if (job->extras->speculative_attempts.count && !ranges_contain(&passed, outcome.task) &&
            speculative_attempt_on_outcome(core, job, worker, &outcome))
            lease = (span_row_t){0};

        bool current = outcome_is_current(job, worker, &outcome, &lease) &&
                       !ranges_contain(&passed, outcome.task);

        accepted[reader.index - 1] = current && outcome.reason != PB__REASON__NO_DIRECTORY;
        if (!current)
            continue;
        ended++;
        recent_on_outcome(core, job, worker->row.id, &outcome);
        if (raised)
            raised[reader.index - 1] = lease.raised_memory;
        if (outcome_tells_time(job, &outcome)) {
            total_time += outcome.duration;
            timed++;
        }
        usage_add(core, job, &lease, &outcome);

        bool remade = job->extras->held.uncopied && held_uncopied(job, outcome.task);

        if (outcome.reason == PB__REASON__SUCCEEDED && !remade) {
            if (report->n_held || !RB_EMPTY(&job->extras->held.all))
                held_on_success(core, job, &lease, &outcome, report);
            run_times_learn(core, job_worker, &lease, &outcome);
            ranges_add(&passed, outcome.task, outcome.task);
            continue;
        }
        passes_apply(core, job_worker, &passed);
        lease.first = lease.last = outcome.task;
        if (remade)
            accepted[reader.index - 1] = on_remade(core, job_worker, lease, &outcome, report);
        else
            on_unsuccessful(core, job_worker, lease, &outcome);
        lease = (span_row_t){0};
    }
    passes_apply(core, job_worker, &passed);
    free(passed.at);
    if (timed)
        task_time_learn(job, total_time, timed);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_TASKS_ENDED,
                                    .job = job->row.id,
                                    .worker = worker,
                                    .count = ended});
    flush_later(core);
}

/* A job whose only leases came back unstarted is queued again. */
static void start_forget(core_t *core, job_t *job)
{
    job_row_t row = job->row;
    span_t *span;

    if (job->leased || job->samples || job_ended_tasks(job) || job->options->job_timeout)
        return;
    RB_FOREACH (span, span_tree, &job->spans)
        if (span->row.attempt > 1 || span->row.state == SPAN_GATHERED)
            return;
    row.started_at = 0;
    job_record(core, job, row);
}

void attempts_on_returned(core_t *core, worker_t *worker, const Pb__Holding *returned)
{
    job_t *job = job_find(core, returned->job);
    range_t range = {returned->first, returned->first + returned->count - 1};
    span_row_t part;

    if (job)
        speculative_attempt_on_returned(core, job, worker, returned);
    while (job && lease_find(job, worker, returned->attempt, &range, &part)) {
        uint32_t held = job_worker_find(job, worker)->held;

        wake_scheduler(core, (wakeup_t){.reason = WAKE_TASKS_RETURNED,
                                        .job = job->row.id,
                                        .worker = worker,
                                        .count = held});
        tasks_return(core, job, part);
        start_forget(core, job);
    }
}

static void span_lose(core_t *core, job_worker_t *job_worker, span_row_t part, const char *why)
{
    job_t *job = job_worker->job;
    bool given_up = job->options->at_most_once || part.losses >= LOSSES_LIMIT;

    if (part.losses >= LOSSES_LIMIT)
        why = arena_format(outbox_arena(core),
                           "its worker was lost on each of %u attempts: the task may be the cause",
                           part.losses + 1);
    outcomes_explain(core, job, &part, PB__REASON__WORKER_LOST, why);
    part.losses +=
        (part.state != SPAN_RECALLED || job->extras->doubted) && !attempt_made_progress(job, &part);
    lost_attempts_note(core, job, &part);
    span_next_attempt(&part);
    part.trial = TRIAL_NONE; /* the failure that was on trial is no longer its latest outcome */
    if (given_up && part.state != SPAN_CANCELLING)
        tasks_fail(core, job, part);
    else
        tasks_requeue(core, job, part);
    together_on_loss(core, job);
}

void attempts_lose(core_t *core, worker_t *worker, bool may_have_started, const char *why)
{
    job_worker_t *job_worker;

    LIST_FOREACH (job_worker, &worker->job_workers, in_worker) {
        while (!LIST_EMPTY(&job_worker->leased)) {
            span_row_t part = LIST_FIRST(&job_worker->leased)->row;

            if (may_have_started)
                span_lose(core, job_worker, part, why);
            else
                tasks_return(core, job_worker->job, part);
        }
    }
}
