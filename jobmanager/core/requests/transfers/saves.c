/* A worker Puts each save of a running task as a stream. The last Put makes it the task's
 * checkpoint, and the one before stays for those who are reading it and in case of damage. */
#include "jobmanager/core/requests/transfers/saves.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/checkpoint_rows.h"
#include "jobmanager/core/tasks/spans.h"

/* False unless the task is leased. */
static bool lease_of(job_t *job, uint32_t task, span_row_t *lease)
{
    const span_t *span = span_holding(job, task);

    if (span)
        *lease = span_part(span, task, task);
    return span && span_is_leased(lease);
}

/* Its attempt may have been lost while the file was synced, or be a speculative one. */
static void save_take(core_t *core, job_t *job, uint32_t task, const save_t *save)
{
    const checkpoint_row_t *row = checkpoint_find(job, task);
    save_t latest = row ? row->latest : (save_t){0};
    span_row_t lease;

    if (!lease_of(job, task, &lease) || lease.attempt != save->attempt ||
        (latest.attempt == save->attempt && latest.stream >= save->stream)) {
        save_release(core, job, task, save);
        return;
    }
    checkpoint_record(core, job,
                      (checkpoint_row_t){job->row.id, task, *save, latest, core->now.wall});
    if (lease.losses) {
        lease.losses = 0;
        span_put(core, job, lease);
    }
}

void saves_on_stored(core_t *core, reply_to_t to, job_t *job, uint32_t task, const save_t *save)
{
    if (job)
        save_take(core, job, task, save);

    Pb__Stored *stored = outbox_reply(core, to, PB__MESSAGE__BODY_STORED);

    stored->size = save->size;
    stored->complete = true;
}

/* A later attempt was told to start from it, so that one starts again. */
void saves_on_damaged(core_t *core, job_t *job, uint32_t task, const save_t *save)
{
    const checkpoint_row_t *found = checkpoint_find(job, task);
    span_row_t lease;

    if (!found || !checkpoint_names(found, save->attempt, save->stream))
        return;

    checkpoint_row_t row = *found;

    if (save_is(&row.latest, save->attempt, save->stream)) {
        outbox_notice(core, true, "the checkpoint of task %u of job %lu is damaged: %s", task,
                      row.job,
                      row.earlier.attempt ? "the one before takes its place" : "it has no other");
        if (lease_of(job, task, &lease) && lease.state == SPAN_LEASED &&
            lease.attempt != save->attempt)
            lease_recall(core, job, lease);
        row.latest = row.earlier;
    }
    row.earlier = (save_t){0};
    checkpoint_record(core, job, row);
}

const Pb__Message *saves_get_refusal(core_t *core, const request_t *request, const job_t *job,
                                     const Pb__FileRef *file)
{
    const checkpoint_row_t *row = checkpoint_find(job, file->task);

    if (row && checkpoint_names(row, file->attempt, file->stream))
        return NULL;
    return refusal_now(core, request->message, PB__REFUSAL__CAUSE__FAILED,
                       "that checkpoint of task %u of job %lu is no longer kept", file->task,
                       file->job);
}

void on_read_checkpoints(core_t *core, const request_t *request)
{
    const Pb__ReadCheckpoints *read = request->message->read_checkpoints;
    const job_t *job = job_for(core, request, read->job, ACCESS_READ);

    if (!job)
        return;

    Pb__Checkpoints *page = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_CHECKPOINTS);
    const checkpoint_row_t *row = checkpoint_from(job, read->first);

    page->list = arena_alloc(outbox_arena(core), CHECKPOINTS_PAGE * sizeof *page->list);
    for (; row && row->task <= read->last && page->n_list < CHECKPOINTS_PAGE;
         row = checkpoint_from(job, row->task + 1))
        page->list[page->n_list++] = checkpoint_describe(core, row);
}
