#include "tests/sim/cluster/held_files.h"

#include "common/transfer/stored_stream.h"
#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/stored.h"
#include "tests/sim/cluster/trace.h"

#include <stdlib.h>
#include <string.h>

typedef struct held_file {
    LIST_ENTRY(held_file) link;
    host_t *host;
    worker_held_t about;
    uint64_t database, content; /* which is 0 once it is lost */
    uint32_t as_attempt;
    caller_t caller;
    event_t begin;
} held_file_t;

uint32_t held_files_keep(const run_t *run)
{
    host_t *host = run->host;
    bool holds =
        (host->workload->holds || run->stored_size) && run->reason == PB__REASON__SUCCEEDED;
    uint32_t streams = holds ? run->stored & run->terms.holdable : 0;

    for (Pb__Stream s = 0; s < STREAM_COUNT; s++) {
        if (!(streams >> s & 1))
            continue;

        held_file_t *file = mem_zeroed(sizeof *file);

        *file = (held_file_t){.host = host, .database = run->job->database, .content = run->output};
        file->about =
            (worker_held_t){++host->tickets, stream_ref(run->job->id, run->task, run->attempt, s),
                            .size = stored_size(run)};
        memcpy(&file->about.digest, &run->output, sizeof run->output);
        file->about.fingerprint = file->about.digest;
        LIST_INSERT_HEAD(&host->held_files, file, link);
        worker_core_on_held(host->core, &file->about);
    }
    return streams;
}

static void copy_stop(held_file_t *file)
{
    event_clear(&file->begin);
    if (file->caller.owner)
        caller_close(&file->caller);
    file->caller.owner = NULL;
}

static void copy_end(held_file_t *file, bool copied)
{
    host_t *host = file->host;

    copy_stop(file);
    worker_core_on_copied(host->core, &file->about.file, copied);
    host_pump(host);
}

static void on_reply(void *owner, const Pb__Message *reply)
{
    copy_end(owner, reply->body_case != PB__MESSAGE__BODY_REFUSAL);
}

static void copy_send(void *subject)
{
    held_file_t *file = subject;
    const port_t *port = &file->host->port;

    if (!file->content) {
        copy_end(file, false);
        return;
    }
    caller_open(&file->caller, port->name, port->key, file);
    file->caller.database = file->database;
    file->caller.port.cut_until = port->cut_until;

    Pb__FileRef *name = stored_put(&file->caller, file->content, on_reply);

    *name = file->about.file;
    name->attempt = file->as_attempt;
}

static void file_free(held_file_t *file)
{
    copy_stop(file);
    LIST_REMOVE(file, link);
    free(file);
}

void held_files_obey(host_t *host, const worker_action_t *action)
{
    held_file_t *file;

    LIST_FOREACH (file, &host->held_files, link)
        if (file->about.key == action->key)
            break;
    expect(file, "files: %s has an order for a result that it does not hold", host->port.name);
    copy_stop(file);
    file->as_attempt = action->as_attempt;
    if (action->hold >= PB__HOLD__ACTION__RELEASE)
        file_free(file);
    else if (action->hold != PB__HOLD__ACTION__KEEP && host->workload->holds)
        event_after(&file->begin, chance_spread(10 * MILLISECOND, MINUTE), copy_send, file);
}

void held_files_clear(host_t *host)
{
    held_file_t *file, *next;

    LIST_FOREACH_SAFE (file, &host->held_files, link, next)
        file_free(file);
}

uint64_t held_files_content(const host_t *host, const Pb__FileRef *file)
{
    const held_file_t *held;

    LIST_FOREACH (held, &host->held_files, link) {
        const Pb__FileRef *own = &held->about.file;

        if (own->job == file->job && own->task == file->task && own->attempt == file->attempt &&
            own->stream == file->stream)
            return held->content;
    }
    return 0;
}

void held_files_lose_one(host_t *host)
{
    held_file_t *file = LIST_FIRST(&host->held_files);

    while (file && LIST_NEXT(file, link) && one_in(2))
        file = LIST_NEXT(file, link);
    if (file)
        file->content = 0;
}
