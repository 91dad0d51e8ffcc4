/* Puts a job's failed and cancelled tasks back in the queue. Only the store knows their attempts,
 * so this asks it and then acts, a slice to each batch. What was skipped for want of them waits
 * again, in this job and in those that depend on it. A job's row says that a retry has begun, so
 * one that a crash interrupts is finished. */
#include "jobmanager/core/requests/jobs/retry.h"
#include "jobmanager/core/requests/jobs/job_info.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/damaged_results.h"
#include "jobmanager/core/tasks/reuse.h"
#include "jobmanager/core/tasks/spans.h"

#include <stdlib.h>

#define RUNS_PER_SLICE 2048
#define RUNS_REPORTED (PAGE_BYTES / sizeof(range_t))

static bool job_is_settled(const job_t *job)
{
    return !job || (!job->retrying && !job->row.reopening && (!job->row.stop || job->row.ended_at));
}

static bool retry_check(core_t *core, reply_to_t to, const job_t *job)
{
    bool whole = job->row.stop != STOP_UNSEALED;
    bool settled = job_is_settled(job) && job_is_settled(job_find(core, job->options->feeds));

    if (!whole && to.peer)
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__INVALID,
                      "job %lu was cancelled before it was fully submitted, and may lack tasks: "
                      "submit it again",
                      job->row.id);
    else if (!settled && to.peer)
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__BUSY, "job %lu is still ending its tasks",
                      job->row.id);
    return whole && settled;
}

static job_row_t row_reopened(job_row_t row)
{
    row.started_at = row.ended_at ? 0 : row.started_at;
    row.ended_at = row.delivered_at = 0;
    row.stop = STOP_NONE;
    return row;
}

/* Those of a task that has run were there once. A destroyed job can no longer be asked. */
static bool inputs_may_be_lost(core_t *core, const job_t *job)
{
    for (size_t i = 0; i < job->options->n_after_each; i++)
        if (!job_find(core, job->options->after_each[i]))
            return false;
    return job_keeps_lineage(core, job);
}

/* One that has never run may still have others to wait for. */
static void tasks_reopen(core_t *core, job_t *job, range_t tasks, uint32_t attempt)
{
    bool waits = job->options->reuse || ((job->options->n_after_each || job->has_parents) &&
                                         (attempt == 1 || inputs_may_be_lost(core, job)));
    span_row_t span = {job->row.id, tasks.first, tasks.last, waits ? SPAN_BLOCKED : SPAN_WAITING,
                       .attempt = attempt};

    core_record(core, (record_t){.kind = RECORD_SPAN, .span = span});
    job->recheck_blocked = true;
}

static void unsuccessful_forget(core_t *core, const job_t *job, range_t runs, bool skipped)
{
    core_record(core, (record_t){.kind = RECORD_UNSUCCESSFUL_GONE,
                                 .tasks = {job->row.id, runs.first, runs.last, skipped}});
}

/* Also every skipped task. */
static void job_reopen(core_t *core, job_t *job, job_row_t row)
{
    for (size_t i = 0; i < job->extras->skipped.count; i++)
        tasks_reopen(core, job, job->extras->skipped.at[i], 1);
    unsuccessful_forget(core, job, (range_t){1, JOB_TASKS_LIMIT}, true);
    row.skipped = 0;
    job_extras(job)->prerequisites_passed = 0;
    reuse_restart(job);
    job_record(core, job, row_reopened(row));
    for (size_t i = 0; i < job->extras->dependants.count; i++) {
        job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant) {
            dependant->reopen_skipped = true;
            job_touch(core, dependant);
        }
    }
}

static void fed_job_reopen(core_t *core, const job_t *feeder)
{
    job_t *fed = job_find(core, feeder->options->feeds);

    if (!fed || fed->row.open || fed->row.stop == STOP_BROKEN || fed->row.stop == STOP_UNSEALED ||
        !job_is_settled(fed))
        return;

    job_row_t row = fed->row;

    row.open = row.reopening = true;
    row.cut_off = false;
    job_record(core, fed, row_reopened(row));
}

static void skipped_reopen(core_t *core, job_t *job)
{
    bool emptied =
        job->row.stop == STOP_FEEDER && job->row.total == 0 && job_awaits_prerequisites(job);
    job_row_t row = job->row;

    job->reopen_skipped = false;
    if (!emptied && (row.skipped == 0 || row.stop))
        return;
    if (job->retrying || row.reopening) { /* the end of that retry sees to them */
        row.reopening = true;
        job_record(core, job, row);
        return;
    }
    job_reopen(core, job, row);
    fed_job_reopen(core, job);
}

/* False if no task from `from` on is left to ask about. */
static bool slice_ask(core_t *core, reply_to_t to, job_t *job, uint32_t from)
{
    const ranges_t *failed_or_cancelled = &job->extras->failed_or_cancelled;
    ranges_t tasks = {0};
    span_t *span;

    if (job->extras->retry.checks && from < job->row.cursor) {
        ranges_add(&tasks, from, job->row.cursor - 1);
        RB_FOREACH (span, span_tree, &job->spans)
            ranges_remove(&tasks, span->row.first, span->row.last);
    } else {
        for (const range_t *run = ranges_from(failed_or_cancelled, from);
             run && run < failed_or_cancelled->at + failed_or_cancelled->count &&
             tasks.count < RUNS_PER_SLICE;
             run++)
            ranges_add(&tasks, MAX(run->first, from), run->last);
    }

    bool asks = tasks.count > 0;

    if (asks) {
        outgoing_t *outgoing = outbox_outgoing(core, to, PB__MESSAGE__BODY_DONE);
        attempt_keys_t damaged = job->extras->damaged_files;

        outbox_fill_ended(core, outgoing, job, FILL_UNSUCCESSFUL, &tasks);
        damaged.at = arena_copy(outbox_arena(core), damaged.at, damaged.count * sizeof *damaged.at);
        outgoing->damaged_files = damaged;
    }
    free(tasks.at);
    return asks;
}

/* A small job's results are all checked. In a large one, damage shows when they are read. */
static bool first_slice_ask(core_t *core, reply_to_t to, job_t *job)
{
    job_extras(job)->retry.checks = job_runs_together(job) || job->extras->damaged_files.count ||
                                    (to.peer && job->row.total <= PAGE_TASKS);
    job->retrying = slice_ask(core, to, job, 1);
    return job->retrying;
}

void retry_begin(core_t *core, reply_to_t to, job_t *job)
{
    if (retry_check(core, to, job) && !first_slice_ask(core, to, job))
        job_info_reply(core, to, job);
}

void retry_end(core_t *core, job_t *job)
{
    job_row_t row = job->row;

    row.reopening = false;
    if (job->row.reopening)
        job_record(core, job, row);
    free(job->extras->retry.reopened.at);
    job_extras(job)->retry = (struct retry){0};
    job->retrying = false;
    job_changed(core, job);
}

static void standings_forget(job_t *job)
{
    job_worker_t *job_worker;

    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers) {
        job_worker->failures = job_worker->streak = job_worker->strikes = job_worker->times_aside =
            0;
        job_worker->aside_until = 0;
    }
}

/* Where a row was lost, whether its task failed or was cancelled is a guess. */
static void counts_take_back(job_row_t *row, uint32_t count, bool cancelled)
{
    uint32_t *own = cancelled ? &row->cancelled : &row->failed;
    uint32_t *other = cancelled ? &row->failed : &row->cancelled;

    *other -= count - MIN(count, *own);
    *own -= MIN(count, *own);
}

/* The store cannot tell a skipped task from one cancelled before it ran, but the job's ranges can.
 * An attempt number is left out where a speculative copy may have had it. */
static void found_reopen(core_t *core, job_t *job, const unsuccessful_t *found, job_row_t *row,
                         ranges_t *reopened)
{
    uint32_t copies = job->options->speculate * (found->damaged ? 3 : found->attempt > 0);
    const range_t *failed;

    for (range_t rest = {found->first, found->last};
         rest.first <= rest.last &&
         (failed = ranges_from(&job->extras->failed_or_cancelled, rest.first)) &&
         failed->first <= rest.last;) {
        range_t tasks = {MAX(rest.first, failed->first), MIN(rest.last, failed->last)};

        tasks_reopen(core, job, tasks, found->attempt + 1 + copies);
        counts_take_back(row, tasks.last - tasks.first + 1, found->cancelled);
        ranges_add(reopened, tasks.first, tasks.last);
        rest.first = tasks.last + 1;
    }
}

/* The store keeps whole runs, so what is left of those that are touched is recorded anew. */
static void failed_or_cancelled_remove(core_t *core, job_t *job, const ranges_t *tasks)
{
    ranges_t runs = outbox_ranges(core, &job->extras->failed_or_cancelled,
                                  (range_t){tasks->at[0].first, tasks->at[tasks->count - 1].last});
    ranges_t left = {mem_copy(runs.at, runs.count * sizeof *runs.at), runs.count, runs.count};

    unsuccessful_forget(core, job, (range_t){runs.at[0].first, runs.at[runs.count - 1].last},
                        false);
    for (size_t i = tasks->count; i-- > 0;)
        ranges_remove(&left, tasks->at[i].first, tasks->at[i].last);
    for (size_t i = 0; i < left.count; i++)
        unsuccessful_record(core, job, left.at[i], false);
    free(left.at);
}

static void slice_reopen(core_t *core, job_t *job, const outgoing_t *outgoing)
{
    struct retry *retry = &job_extras(job)->retry;
    job_row_t row = job->row;
    ranges_t tasks = {0};

    retry->highest_attempt = MAX(retry->highest_attempt, outgoing->highest_attempt);
    for (size_t i = 0; i < outgoing->found.count; i++)
        found_reopen(core, job, &outgoing->found.at[i], &row, &tasks);
    for (size_t i = 0; i < tasks.count && retry->reopened.count < RUNS_REPORTED; i++)
        ranges_add(&retry->reopened, tasks.at[i].first, tasks.at[i].last);
    if (tasks.count) {
        failed_or_cancelled_remove(core, job, &tasks);
        row.reopening = true;
        job_record(core, job, row_reopened(row));
    }
    free(tasks.at);
}

/* Those that succeeded beside a failure have to run again with it. */
static void members_reopen(core_t *core, job_t *job, job_row_t *row, uint32_t attempt)
{
    for (uint32_t task = 1; task <= row->total; task++)
        if (!span_holding(job, task) && !ranges_contain(&job->extras->skipped, task))
            tasks_reopen(core, job, (range_t){task, task}, attempt);
    row->succeeded = 0;
}

static void retry_finish(core_t *core, reply_to_t to, job_t *job)
{
    Pb__Ranges view = ranges_view(&job->extras->retry.reopened);
    Pb__Ranges *reopened = wire_copy(outbox_arena(core), &view);
    uint32_t attempt = job->extras->retry.highest_attempt + 1;
    bool begun = job->row.reopening;

    retry_end(core, job);
    job_extras(job)->damaged_files.count = 0;
    if (begun && !job->row.stop) {
        job_row_t row = job->row;

        if (job_runs_together(job) && row.succeeded && reopened->n_bounds)
            members_reopen(core, job, &row, attempt);
        row.last_request = to.request ?: row.last_request;
        job_reopen(core, job, row);
        core_record(core, (record_t){.kind = RECORD_REOPENED, .tasks.job = row.id});
        fed_job_reopen(core, job);
        standings_forget(job);
    }
    if (to.peer)
        job_info_reply(core, to, job)->message->job->affected = reopened;
}

void retry_review(core_t *core, job_t *job)
{
    if (job->reopen_skipped)
        skipped_reopen(core, job);
    if (job->row.reopening && !job->retrying && !first_slice_ask(core, (reply_to_t){0}, job))
        retry_finish(core, (reply_to_t){0}, job);
}

void retry_continue(core_t *core, const outgoing_t *outgoing)
{
    reply_to_t to = {outgoing->peer, outgoing->message->request};
    job_t *job = job_find(core, outgoing->job);

    if (!job && to.peer)
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__NOT_FOUND, "job %lu was destroyed",
                      outgoing->job);
    if (!job)
        return;
    if (job->row.reopening && job->row.stop) { /* cancelled meanwhile */
        retry_finish(core, to, job);
        return;
    }
    job->retrying = false;
    if (!job->row.reopening && !retry_check(core, to, job)) {
        retry_end(core, job);
        return;
    }
    job->retrying = true;
    results_discard(core, job, outgoing);
    slice_reopen(core, job, outgoing);

    uint32_t through = MIN(outgoing->through, outgoing->wanted.at[outgoing->wanted.count - 1].last);
    bool full = outgoing->through != UINT32_MAX || outgoing->wanted.count >= RUNS_PER_SLICE;

    if (!full || !slice_ask(core, to, job, through + 1))
        retry_finish(core, to, job);
}
