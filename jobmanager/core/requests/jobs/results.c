/* ReadResults, ReadItems and ReadAttempts. */
#include "jobmanager/core/requests/jobs/results.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/jobs/result_pages.h"
#include "jobmanager/core/requests/jobs/waiters.h"
#include "jobmanager/core/requests/transfers/held_reads.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/held/held_losses.h"

void on_read_results(core_t *core, const request_t *request)
{
    const Pb__ReadResults *read = request->message->read_results;
    job_t *job = job_for(core, request, read->job, ACCESS_READ);
    ranges_t wanted;

    if (!job || !tasks_read(core, request, read->wanted, &wanted))
        return;
    if (request->key->role != PB__ROLE__WORKER) {
        if (!results_answer(core, reply_to(request), job, read, read->wait == 0) &&
            !waiter_add(core, request, job, read->wait))
            results_answer(core, reply_to(request), job, read, true);
        held_on_task_read(core, request, job, &wanted);
    } else if (held_results_lack(core, job, &wanted, &request->from->key)) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__BUSY,
                      "a result of job %lu is being made again", job->row.id);
    } else {
        results_answer_worker(core, reply_to(request), job, read);
    }
}

static job_t *job_with_task(core_t *core, const request_t *request, uint64_t id, uint32_t task)
{
    job_t *job = job_for(core, request, id, ACCESS_READ);

    if (job && (task < 1 || task > job->row.total)) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__NOT_FOUND,
                      "job %lu has no task %u: its tasks count from 1 to %u", id, task,
                      job->row.total);
        return NULL;
    }
    return job;
}

void on_read_items(core_t *core, const request_t *request)
{
    const Pb__ReadItems *read = request->message->read_items;
    job_t *job = job_with_task(core, request, read->job, read->first);

    if (!job)
        return;

    outgoing_t *outgoing = outbox_outgoing(core, reply_to(request), PB__MESSAGE__BODY_ITEMS);

    outgoing->first = job->row.cloned ? 1 : read->first;
    outgoing->count =
        MIN(MIN(read->count, job->row.cloned ? 1 : PAGE_TASKS), job->row.total - read->first + 1);
    outbox_fill(core, outgoing, job, job->has_items ? FILL_ITEMS : FILL_NOTHING);
}

void on_read_attempts(core_t *core, const request_t *request)
{
    const Pb__ReadAttempts *read = request->message->read_attempts;
    job_t *job = job_with_task(core, request, read->job, read->task);

    if (!job)
        return;

    outgoing_t *outgoing = results_outgoing(core, reply_to(request), job);

    outgoing->first = read->task;
    outgoing->count = read->after;
    outgoing->streams = read->streams;
    outbox_fill(core, outgoing, job, FILL_ATTEMPTS);
}
