/* Puts a job's failed and cancelled tasks back in the queue. Only the store knows which they are,
 * so this takes two batches: one to ask, and one to act. */
#include "jobmanager/core/operations.h"

#include <stdlib.h>

static bool job_is_settled(core_t *core, reply_to_t to, const job_t *job)
{
    bool settled = !job->retrying && (!job->row.stop || job->row.ended_at);

    if (!settled)
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__BUSY, "job %lu is still ending its tasks",
                      job->row.id);
    return settled;
}

void retry_begin(core_t *core, reply_to_t to, job_t *job)
{
    if (!job_is_settled(core, to, job))
        return;
    if (job->row.failed + job->row.cancelled == 0) {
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

void retry_finish(core_t *core, const letter_t *letter)
{
    reply_to_t to = {letter->peer, letter->message->request};
    job_t *job = job_find(core, letter->job);
    ranges_t affected = {0};

    if (!job) {
        outbox_refuse(core, to, PB__REFUSAL__CAUSE__NOT_FOUND, "job %lu was destroyed",
                      letter->job);
        return;
    }
    job->retrying = false;
    if (!job_is_settled(core, to, job))
        return;

    job_row_t row = job->row;

    for (size_t i = 0; i < letter->found.count; i++) {
        const unsuccessful_t *found = &letter->found.at[i];
        span_row_t span = {row.id, found->first, found->last, .attempt = found->attempt + 1};

        core_record(core, (record_t){.kind = RECORD_SPAN, .span = span});
        *(found->cancelled ? &row.cancelled : &row.failed) -= span_size(&span);
        ranges_add(&affected, found->first, found->last);
    }
    row.started_at = row.ended_at ? 0 : row.started_at;
    row.ended_at = row.delivered_at = 0;
    row.stop = STOP_NONE;
    row.last_request = to.request;
    job_record(core, job, row);
    core_record(core, (record_t){.kind = RECORD_REOPENED, .tasks = {row.id, 1, row.total}});
    standings_forget(job);

    Pb__Ranges view = ranges_view(&affected);

    job_info_reply(core, to, job)->message->job->affected = wire_copy(outbox_arena(core), &view);
    free(affected.at);
}
