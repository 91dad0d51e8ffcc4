/* Puts a job's failed and cancelled tasks back in the queue. Only the store knows their attempts,
 * so this takes two batches: one to ask, and one to act. What was skipped for want of them waits
 * again, in this job and in those that depend on it. */
#include "jobmanager/core/answers.h"
#include "jobmanager/core/tasks.h"

#include <stdlib.h>

static bool job_is_settled(const job_t *job)
{
    return !job || (!job->retrying && (!job->row.stop || job->row.ended_at));
}

static bool settled_check(core_t *core, reply_to_t to, const job_t *job)
{
    bool settled = job_is_settled(job) && job_is_settled(job_find(core, job->options->feeds));

    if (!settled && to.peer)
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__BUSY, "job %lu is still ending its tasks",
                      job->row.id);
    return settled;
}

static job_row_t row_reopened(job_row_t row)
{
    row.started_at = row.ended_at ? 0 : row.started_at;
    row.ended_at = row.delivered_at = 0;
    row.stop = STOP_NONE;
    return row;
}

/* One that has never run may still have others to wait for. */
static void tasks_reopen(core_t *core, job_t *job, range_t tasks, uint32_t attempt)
{
    bool waits = attempt == 1 && (job->options->n_after_each || job->has_parents);
    span_row_t span = {job->row.id, tasks.first, tasks.last, waits ? SPAN_BLOCKED : SPAN_WAITING,
                       .attempt = attempt};

    core_record(core, (record_t){.kind = RECORD_SPAN, .span = span});
    job->reconsider = true;
}

/* Every skipped task is reopened with `reopened`; the other setbacks stay. */
static void job_reopen(core_t *core, job_t *job, job_row_t row, const ranges_t *reopened)
{
    ranges_t kept = {
        mem_copy(job->extras->setbacks.at, job->extras->setbacks.count * sizeof(range_t)),
        job->extras->setbacks.count, job->extras->setbacks.count};
    size_t next = 0;

    for (size_t i = 0; i < job->extras->skipped.count; i++)
        tasks_reopen(core, job, job->extras->skipped.at[i], 1);
    row.skipped = 0;
    job_extras(job)->gates_passed = 0;
    job_record(core, job, row_reopened(row));
    core_record(core, (record_t){.kind = RECORD_REOPENED, .tasks = {row.id, 1, row.total, false}});
    for (size_t i = 0; i < kept.count; i++) {
        for (range_t rest = kept.at[i]; rest.first <= rest.last;) {
            while (next < reopened->count && reopened->at[next].last < rest.first)
                next++;

            range_t gap =
                next < reopened->count ? reopened->at[next] : (range_t){UINT32_MAX, rest.last};

            if (gap.first > rest.first)
                setback_record(core, job, (range_t){rest.first, MIN(rest.last, gap.first - 1)},
                               false);
            rest.first = gap.last + 1;
        }
    }
    free(kept.at);
    for (size_t i = 0; i < job->extras->dependants.count; i++) {
        job_t *dependant = job_find(core, job->extras->dependants.at[i]);

        if (dependant) {
            dependant->unskip = true;
            job_touch(core, dependant);
        }
    }
}

static void fed_job_reopen(core_t *core, const job_t *feeder)
{
    job_t *fed = job_find(core, feeder->options->feeds);

    if (!fed || fed->row.open || !job_is_settled(fed))
        return;

    job_row_t row = fed->row;

    row.open = true;
    job_reopen(core, fed, row, &(ranges_t){0});
    retry_begin(core, (reply_to_t){0}, fed);
}

void skipped_reopen(core_t *core, job_t *job)
{
    bool emptied = job->row.stop == STOP_FEEDER && job->row.total == 0 && job_is_gated(job);

    job->unskip = false;
    if (job->retrying || (!emptied && (job->row.skipped == 0 || job->row.stop)))
        return;
    job_reopen(core, job, job->row, &(ranges_t){0});
    fed_job_reopen(core, job);
}

void retry_begin(core_t *core, reply_to_t to, job_t *job)
{
    if (!settled_check(core, to, job))
        return;
    if (job->row.failed + job->row.cancelled == 0) {
        if (to.peer)
            job_info_reply(core, to, job);
        return;
    }

    letter_t *letter = outbox_letter(core, to, PB__MESSAGE__BODY_DONE);

    outbox_fill(core, letter, job, FILL_UNSUCCESSFUL);
    letter->count = job->row.cursor - 1;
    job->retrying = true;
}

static void standings_forget(job_t *job)
{
    stint_t *stint;

    RB_FOREACH (stint, stint_tree, &job->stints) {
        stint->streak = stint->strikes = stint->times_aside = 0;
        stint->aside_until = 0;
    }
}

/* The store cannot tell a skipped task from one cancelled before it ran, but the setbacks can.
 * An attempt number is left out where a speculative copy may have had it. */
static void found_reopen(core_t *core, job_t *job, const unsuccessful_t *found, job_row_t *row,
                         ranges_t *reopened)
{
    uint32_t attempt = found->attempt + 1 + (found->attempt && job->options->speculate);
    const range_t *setback;

    for (range_t rest = {found->first, found->last};
         rest.first <= rest.last && (setback = ranges_from(&job->extras->setbacks, rest.first)) &&
         setback->first <= rest.last;) {
        range_t tasks = {MAX(rest.first, setback->first), MIN(rest.last, setback->last)};

        tasks_reopen(core, job, tasks, attempt);
        *(found->cancelled ? &row->cancelled : &row->failed) -= tasks.last - tasks.first + 1;
        ranges_add(reopened, tasks.first, tasks.last);
        rest.first = tasks.last + 1;
    }
}

/* Those that succeeded beside a failure have to run again with it. */
static void members_reopen(core_t *core, job_t *job, job_row_t *row, uint32_t attempt)
{
    for (uint32_t task = 1; task <= row->total; task++)
        if (!span_holding(job, task) && !ranges_contain(&job->extras->skipped, task))
            tasks_reopen(core, job, (range_t){task, task}, attempt);
    row->succeeded = 0;
}

void retry_finish(core_t *core, const letter_t *letter)
{
    reply_to_t to = {letter->peer, letter->message->request};
    job_t *job = job_find(core, letter->job);
    ranges_t reopened = {0};

    if (!job && to.peer)
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__NOT_FOUND, "job %lu was destroyed",
                      letter->job);
    if (!job)
        return;
    job->retrying = false;
    if (!settled_check(core, to, job))
        return;

    job_row_t row = job->row;

    for (size_t i = 0; i < letter->found.count; i++)
        found_reopen(core, job, &letter->found.at[i], &row, &reopened);
    if (job_runs_together(job) && row.succeeded)
        members_reopen(core, job, &row, letter->highest_attempt + 1);
    row.last_request = to.request;
    job_reopen(core, job, row, &reopened);
    fed_job_reopen(core, job);
    standings_forget(job);

    Pb__Ranges view = ranges_view(&reopened);

    if (to.peer)
        job_info_reply(core, to, job)->message->job->affected =
            wire_copy(outbox_arena(core), &view);
    free(reopened.at);
}
