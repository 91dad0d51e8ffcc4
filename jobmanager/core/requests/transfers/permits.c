/* Who may move which bulk bytes. A file is always reached through a job, so knowing its digest
 * gives no access. */
#include "jobmanager/core/requests/transfers/permits.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/jobs/clients.h"
#include "jobmanager/core/requests/request.h"
#include "jobmanager/core/requests/routes.h"
#include "jobmanager/core/requests/transfers/held_reads.h"
#include "jobmanager/core/requests/transfers/saves.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/credentials.h"
#include "jobmanager/core/tasks/early/early.h"

#include <string.h>

static bool worker_holds_attempt(core_t *core, const request_t *request, job_t *job,
                                 const Pb__FileRef *file)
{
    const worker_t *holder = worker_find(core, attempt_holder(job, file->task, file->attempt));

    return holder && worker_has_key(holder, request);
}

static bool file_is_open_to(core_t *core, const request_t *request, job_t *job,
                            const Pb__FileRef *file, bool writing)
{
    bool blob = file->digest.len > 0;

    if (request->key->role == PB__ROLE__WORKER && blob)
        return !writing && worker_holds_job(request, job);
    if (!blob && stream_is_save(file->stream) && !job->options->checkpoints)
        return false;
    if (request->key->role == PB__ROLE__WORKER && writing)
        return worker_holds_attempt(core, request, job, file) ||
               held_is_copied_by(request, core, job, file);
    return job_access(core, request, job) >= (writing ? ACCESS_FEED : ACCESS_READ) &&
           (blob || !writing);
}

static job_folder_t folder_of(core_t *core, const job_t *job, const Pb__FileRef *file)
{
    const job_t *lender = file->digest.len ? job_find(core, job->options->files_of) : NULL;

    return (job_folder_t){job->owner,
                          lender && lender->owner == job->owner ? lender->key : job->key};
}

static const Pb__Message *file_permit(core_t *core, const request_t *request,
                                      const Pb__FileRef *file, bool writing, job_folder_t *folder)
{
    if (!file || !file_ref_valid(file))
        return refusal_now(core, request->message, PB__REFUSAL__CAUSE__INVALID,
                           "the file's name is malformed");

    job_t *job = job_find(core, file->job);
    bool allowed;

    if (file->backup) {
        allowed = request->key->role == PB__ROLE__ADMIN && !writing;
    } else if (!file->job && file->job_key.len) {
        allowed = request->key->role <= PB__ROLE__ADMIN && file->digest.len;
        folder->owner = request->user->row.id;
        memcpy(&folder->key, file->job_key.data, JOB_KEY_SIZE);
    } else if (job) {
        allowed = file_is_open_to(core, request, job, file, writing);
        *folder = folder_of(core, job, file);
        if (job_is_open_to(job, request->key))
            client_on_request(core, job, request);
        if (allowed && !writing && !file->digest.len && stream_is_save(file->stream))
            return saves_get_refusal(core, request, job, file);
        /* Or a second run could find this one's bytes under its own name. */
        if (allowed && writing && lease_is_uncommitted(core, job, file->task))
            return refusal_now(core, request->message, PB__REFUSAL__CAUSE__BUSY,
                               "the task's start is not on disk yet");
        if (allowed && !writing)
            return held_get_refusal(core, request, job, file);
    } else {
        return refusal_now(core, request->message, PB__REFUSAL__CAUSE__NOT_FOUND,
                           "job %lu no longer exists", file->job);
    }
    return allowed ? NULL
                   : refusal_now(core, request->message, access_refusal(core, request->key),
                                 "that file is not yours to %s", writing ? "write" : "read");
}

const Pb__Message *permit_check(core_t *core, const sender_t *from, const Pb__Message *message,
                                job_folder_t *folder)
{
    request_t request;
    const Pb__Message *refusal = request_admit(core, from, message, &request);

    *folder = (job_folder_t){0};
    if (refusal)
        return refusal;
    core->active_at = core->now.steady;
    if (message->body_case == PB__MESSAGE__BODY_PUT)
        return file_permit(core, &request, message->put->file, true, folder);
    if (message->body_case == PB__MESSAGE__BODY_GET)
        return file_permit(core, &request, message->get->file, false, folder);
    return core->disk == DISK_FINE ? NULL : refusal_for_disk(core, message);
}
