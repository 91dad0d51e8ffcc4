#include "tests/sim/cluster/uploads.h"

#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/stored.h"

#include <stdlib.h>
#include <strings.h>

typedef struct upload {
    LIST_ENTRY(upload) link;
    host_t *host;
    uint64_t ticket, job, content;
    uint32_t task, attempt, streams_left;
    caller_t caller;
    event_t begin;
} upload_t;

static void upload_next(void *subject);

static void upload_free(upload_t *upload)
{
    LIST_REMOVE(upload, link);
    event_clear(&upload->begin);
    caller_close(&upload->caller);
    free(upload);
}

/* The daemon tries again for a while after a refusal. This does not, so that a wrong one shows. */
static void on_reply(void *owner, const Pb__Message *reply)
{
    upload_t *upload = owner;
    host_t *host = upload->host;
    bool refused = reply->body_case == PB__MESSAGE__BODY_REFUSAL;

    upload->streams_left &= upload->streams_left - 1;
    if (upload->streams_left && !refused) {
        upload_next(upload);
        return;
    }
    worker_core_on_stored(host->core, upload->ticket, refused ? reply->refusal->text : NULL,
                          host_now(host));
    upload_free(upload);
    host_pump(host);
}

static void upload_next(void *subject)
{
    upload_t *upload = subject;
    Pb__FileRef *file = stored_put(&upload->caller, upload->content, on_reply);

    upload->caller.port.cut_until = upload->host->port.cut_until;
    file->job = upload->job;
    file->task = upload->task;
    file->attempt = upload->attempt;
    file->stream = (Pb__Stream)(ffs((int)upload->streams_left) - 1);
}

void upload_begin(const run_t *run, uint32_t streams, uint64_t ticket)
{
    upload_t *upload = mem_zeroed(sizeof *upload);
    host_t *host = run->host;

    *upload = (upload_t){.host = host,
                         .ticket = ticket,
                         .job = run->job->id,
                         .content = run->output,
                         .task = run->task,
                         .attempt = run->attempt,
                         .streams_left = streams};
    LIST_INSERT_HEAD(&host->uploads, upload, link);
    caller_open(&upload->caller, host->port.name, host->port.key, upload);
    upload->caller.database = run->job->database;
    event_after(&upload->begin, chance_spread(MILLISECOND, 3 * SECOND), upload_next, upload);
}

void upload_discard(host_t *host, uint64_t ticket)
{
    upload_t *upload, *next;

    LIST_FOREACH_SAFE (upload, &host->uploads, link, next)
        if (upload->ticket == ticket)
            upload_free(upload);
}

void uploads_clear(host_t *host)
{
    upload_t *upload, *next;

    LIST_FOREACH_SAFE (upload, &host->uploads, link, next)
        upload_free(upload);
}
