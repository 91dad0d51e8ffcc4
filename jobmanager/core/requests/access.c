/* Who may do what with a job: people by ownership, and tasks and workers by what they run now. */
#include "jobmanager/core/requests/access.h"
#include "common/files/digest.h"
#include "common/task/ticket.h"
#include "jobmanager/core/requests/jobs/clients.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/credentials.h"
#include "jobmanager/core/tasks/recovery.h"

#include <stdlib.h>
#include <string.h>

bool job_is_open_to(const job_t *job, const key_row_t *key)
{
    return key->role == PB__ROLE__ADMIN || (key->role == PB__ROLE__USER && key->user == job->owner);
}

bool worker_has_key(const worker_t *worker, const request_t *request)
{
    return memcmp(&worker->row.key, &request->from->key, KEY_SIZE) == 0;
}

bool worker_holds_job(const request_t *request, job_t *job)
{
    job_worker_t *job_worker;

    RB_FOREACH (job_worker, job_worker_tree, &job->job_workers)
        if (job_worker_holds_tasks(job_worker) && worker_has_key(job_worker->worker, request))
            return true;
    return false;
}

/* Whether the request comes from a task of a job that depends on this one, or from a worker that
 * has one. They run in about their order, so the search starts at the first that had not ended. */
static bool dependant_asks(core_t *core, const request_t *request, job_t *job)
{
    size_t count = job->extras->dependants.count, start = job->extras->dependants_ended;

    for (size_t i = start; i < start + count; i++) {
        job_t *dependant = job_find(core, job->extras->dependants.at[i % count]);

        if (i == job->extras->dependants_ended && i < count &&
            (!dependant || dependant->row.ended_at))
            job_extras(job)->dependants_ended++;
        if (dependant && (request->task_job ? dependant == request->task_job
                                            : worker_holds_job(request, dependant)))
            return true;
    }
    return false;
}

static bool worker_holds_group(const request_t *request, const job_t *job)
{
    job_t *member;

    if (job->group)
        TAILQ_FOREACH (member, &job->group->members, extras->in_group)
            if (worker_holds_job(request, member))
                return true;
    return false;
}

access_t job_access(core_t *core, const request_t *request, job_t *job)
{
    const job_t *own = request->task_job;

    if (own && (job == own || job->row.id == own->options->feeds ||
                (own->group && job->group == own->group)))
        return ACCESS_FEED;
    if (request->key->role == PB__ROLE__WORKER &&
        (worker_holds_job(request, job) || worker_holds_group(request, job)))
        return ACCESS_READ;
    if (own || request->key->role == PB__ROLE__WORKER)
        return dependant_asks(core, request, job) ? ACCESS_READ : ACCESS_NONE;
    return job_is_open_to(job, request->key) ? ACCESS_OWN : ACCESS_SEE;
}

static int job_id_order(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool job_is_read_by(const job_t *job, const job_t *other)
{
    if (job->group && job->group == other->group)
        return true;
    return job->extras->dependants.count &&
           bsearch(&other->row.id, job->extras->dependants.at, job->extras->dependants.count,
                   sizeof other->row.id, job_id_order);
}

bool worker_may_fetch(const worker_t *worker, const job_t *job, bool blob)
{
    const job_worker_t *job_worker;

    LIST_FOREACH (job_worker, &worker->job_workers, in_worker)
        if (job_worker_holds_tasks(job_worker) &&
            (job_worker->job == job || (!blob && job_is_read_by(job, job_worker->job))))
            return true;
    return false;
}

bool file_ref_valid(const Pb__FileRef *file)
{
    if (file->job_key.len != 0 && file->job_key.len != JOB_KEY_SIZE)
        return false;
    return file->digest.len
               ? file->digest.len == DIGEST_SIZE
               : file->backup || (file->task && ((unsigned)file->stream < PB__STREAM__NOTE ||
                                                 stream_is_save(file->stream)));
}

Pb__Refusal__Cause access_refusal(const core_t *core, const key_row_t *key)
{
    return core->claims.are_awaited && key->role >= PB__ROLE__WORKER
               ? PB__REFUSAL__CAUSE__BUSY
               : PB__REFUSAL__CAUSE__FORBIDDEN;
}

static bool request_disposes(const request_t *request)
{
    const Pb__Message *message = request->message;

    return message->body_case == PB__MESSAGE__BODY_CONTROL &&
           (message->control->action == PB__CONTROL__ACTION__DESTROY ||
            message->control->action == PB__CONTROL__ACTION__CANCEL);
}

job_t *job_for(core_t *core, const request_t *request, uint64_t id, access_t needed)
{
    job_t *job = job_find(core, id);

    if (!job) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__NOT_FOUND,
                      id && id <= core->cluster.last_job ? "job %lu no longer exists"
                                                         : "there is no job %lu",
                      id);
        return NULL;
    }

    access_t access = job_access(core, request, job);

    if (access == ACCESS_OWN)
        client_on_request(core, job, request);
    if (access >= needed && job->row.stop == STOP_BROKEN && needed != ACCESS_SEE &&
        !request_disposes(request)) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FAILED, "%s",
                      broken_job_text(core, job));
        return NULL;
    }
    if (access >= needed)
        return job;
    if (request->task_job)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FORBIDDEN,
                      "a task of job %lu may not do that to job %lu", request->task_job->row.id,
                      id);
    else
        outbox_refuse(core, reply_to(request), access_refusal(core, request->key),
                      "job %lu belongs to %s: only its owner or an admin may do that", id,
                      job->user->row.name);
    return NULL;
}

bool ticket_check(core_t *core, request_t *request)
{
    const Pb__Ticket *ticket = request->message->ticket;
    job_t *job = ticket ? job_find(core, ticket->job) : NULL;
    uint32_t worker =
        job && job->user == request->user ? attempt_holder(job, ticket->task, ticket->attempt) : 0;

    if (!worker || ticket->proof.len != TICKET_PROOF_SIZE)
        return false;

    curve_key_t secret = ticket_secret(core, job, worker);

    request->task_job = job;
    return ticket_proof_holds(&secret, ticket->task, ticket->attempt, ticket->proof.data);
}
