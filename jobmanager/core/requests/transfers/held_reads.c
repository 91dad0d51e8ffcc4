#include "jobmanager/core/requests/transfers/held_reads.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/credentials.h"
#include "jobmanager/core/tasks/held/held_losses.h"
#include "jobmanager/core/tasks/held/held_rows.h"

uint32_t held_streams_asked(const Pb__ReadResults *read, uint32_t streams)
{
    return read->unsuccessful ? 0 : streams & ~(read->lazy ? 1U << PB__STREAM__VALUE : 0);
}

ranges_t held_withheld(core_t *core, job_t *job, const Pb__ReadResults *read, uint32_t streams,
                       const ranges_t *wanted)
{
    ranges_t withheld = {0};

    streams = held_streams_asked(read, streams);
    for (size_t i = 0; job->extras->held.uncopied && i < wanted->count; i++) {
        for (held_t *held = held_from(job, wanted->at[i].first);
             held && held->row.task <= wanted->at[i].last; held = held_next(held)) {
            bool asked = streams >> held->row.stream & 1;

            if (asked)
                held_hurry(core, held, NULL);
            if (held->row.state == HELD_AT_WORKER &&
                ((asked && read->wait) || held_is_hidden(held)))
                ranges_add(&withheld, held->row.task, held->row.task);
        }
    }
    return withheld;
}

/* Of the worker that asks, or that runs the task that does. */
static const curve_key_t *asker_key(const core_t *core, const request_t *request)
{
    const Pb__Ticket *ticket = request->message->ticket;

    if (!request->task_job)
        return request->key->role == PB__ROLE__WORKER ? &request->from->key : NULL;

    const worker_t *worker =
        worker_find(core, attempt_holder(request->task_job, ticket->task, ticket->attempt));

    return worker ? &worker->row.key : NULL;
}

void held_on_task_read(core_t *core, const request_t *request, job_t *job, const ranges_t *wanted)
{
    const curve_key_t *key = job->extras->held.uncopied ? asker_key(core, request) : NULL;

    if (key)
        held_results_lack(core, job, wanted, key);
}

static held_t *held_named(const job_t *job, const Pb__FileRef *file)
{
    held_t *held = file->digest.len ? NULL : held_find(job, file->task, file->stream);

    return held && held->row.attempt == file->attempt && !held_is_copied(held) ? held : NULL;
}

bool held_is_copied_by(const request_t *request, const core_t *core, const job_t *job,
                       const Pb__FileRef *file)
{
    const held_t *held = held_named(job, file);

    return held && held->row.worker && worker_has_key(worker_find(core, held->row.worker), request);
}

const Pb__Message *held_get_refusal(core_t *core, const request_t *request, const job_t *job,
                                    const Pb__FileRef *file)
{
    held_t *held = held_named(job, file);

    if (!held)
        return NULL;
    held_hurry_for_key(core, held, asker_key(core, request));
    if (held->row.state == HELD_FAILED)
        return refusal_now(core, request->message, PB__REFUSAL__CAUSE__FAILED, "%s",
                           held_loss_text(core, job, file->task, "could not be made again"));
    return refusal_now(core, request->message, PB__REFUSAL__CAUSE__BUSY,
                       "the result of task %u of job %lu is on its way to the manager", file->task,
                       file->job);
}
