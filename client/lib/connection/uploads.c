#include "client/lib/connection/uploads.h"

#include "client/lib/connection/channel.h"
#include "client/lib/connection/local_send.h"
#include "common/base/clock.h"
#include "common/net/compression.h"
#include "common/transfer/bulk_window.h"
#include "common/transfer/file_sender.h"

#include <stdlib.h>
#include <string.h>

#define UPLOADS_AT_ONCE 32
#define BACKLOG_LIMIT (4 * BULK_WINDOW)
#define REQUESTS_LIMIT (COMPRESSED_WINDOWS * BULK_WINDOW / BULK_CHUNK)

typedef struct entry {
    TAILQ_ENTRY(entry) link;
    upload_t upload;
    uint64_t number;
    uint8_t job_key[JOB_KEY_SIZE];
    digest_t digest;
    file_sender_t sender;
} entry_t;

typedef struct {
    call_t call;    /* first, since the channel gives it back */
    entry_t *entry; /* NULL while it is unused */
    transfer_mark_t mark;
} request_t;

struct uploads {
    jm_t *jm;
    meter_t *meter;
    channel_t *channel;
    TAILQ_HEAD(, entry) entries;
    uint64_t added;
    request_t requests[REQUESTS_LIMIT];
    bulk_window_t window;
    local_send_t local;
    bool tried_local;
    error_state_t failure;
    const char *culprit;
};

uploads_t *uploads_new(jm_t *jm, meter_t *meter)
{
    uploads_t *self = mem_zeroed(sizeof *self);

    self->jm = jm;
    self->meter = meter;
    self->local.fd = -1;
    TAILQ_INIT(&self->entries);
    return self;
}

static void request_clear(request_t *request)
{
    call_clear(&request->call);
    request->entry = NULL;
}

static void requests_drop(uploads_t *self, const entry_t *entry)
{
    for (request_t *each = self->requests; each < self->requests + REQUESTS_LIMIT; each++)
        if (each->entry == entry) {
            channel_drop(self->channel, &each->call);
            request_clear(each);
        }
}

static bool upload_end(const upload_t *upload, bool stored)
{
    return !upload->on_end || upload->on_end(upload->context, stored);
}

static bool entry_end(uploads_t *self, entry_t *entry, bool stored)
{
    bool ended = upload_end(&entry->upload, stored);

    requests_drop(self, entry);
    TAILQ_REMOVE(&self->entries, entry, link);
    free(entry);
    return ended;
}

void uploads_destroy(uploads_t **self)
{
    entry_t *entry, *next;

    if (!*self)
        return;
    TAILQ_FOREACH_SAFE (entry, &(*self)->entries, link, next)
        entry_end(*self, entry, false);
    channel_give_back(&(*self)->channel);
    local_send_close(&(*self)->local);
    free(*self);
    *self = NULL;
}

static bool uploads_fail(uploads_t *self, const char *culprit)
{
    self->failure = *error_state();
    self->culprit = culprit;
    return false;
}

/* An unused request, or NULL if the window is full. A file's last Put takes none of the window,
 * since it mostly waits for the disk. */
static request_t *request_find(uploads_t *self)
{
    link_gauge_t *gauge = channel_gauge(self->channel, true);
    size_t weight =
        self->local.fd >= 0 ? BULK_CHUNK : link_gauge_weigh(gauge, clock_steady(), BULK_CHUNK);
    size_t room = bulk_window_bytes(&self->window) / weight;
    request_t *unused = NULL;

    for (request_t *each = self->requests; room && each < self->requests + REQUESTS_LIMIT; each++) {
        room -= each->entry && each->mark.end > each->mark.start && !each->mark.finish;
        unused = unused || each->entry ? unused : each;
    }
    return room ? unused : NULL;
}

static bool request_send(uploads_t *self, request_t *request, entry_t *entry)
{
    call_t *call = &request->call;
    Pb__Put *put = CALL_BEGIN(call, PUT);

    request->mark = file_sender_request(&entry->sender, put, &call->arena);
    if (put->data.len &&
        !entry->upload.source(entry->upload.context, put->offset, put->data.data, put->data.len)) {
        call_clear(call);
        return uploads_fail(self, entry->upload.name);
    }
    local_send_divert(&self->local, (size_t)(request - self->requests), put, &call->arena);
    if (link_gauge_is_slow(channel_gauge(self->channel, true), clock_steady()))
        put_compress(&call->arena, put);
    request->entry = entry;
    channel_send(self->channel, call);
    return true;
}

/* The oldest file's bytes go first, so that what waits for it can start. */
static bool requests_send(uploads_t *self)
{
    entry_t *entry;

    TAILQ_FOREACH (entry, &self->entries, link)
        for (request_t *request;
             file_sender_has_request(&entry->sender) && (request = request_find(self));)
            if (!request_send(self, request, entry))
                return false;
    return true;
}

/* The time of a reply that was not waited for tells of the caller, and not of the link. */
static void reply_gauge(uploads_t *self, const call_t *call, bool was_awaited)
{
    const Pb__Put *put = call->request.put;
    int64_t now = clock_steady();

    if (put->finish || put->offset == put->size || !(put->data.len || put->local))
        return;
    if (was_awaited)
        bulk_window_note_reply(&self->window, now - call->sent_at);
    link_gauge_note(channel_gauge(self->channel, true), call->sent_at, now,
                    was_awaited || put->plain_size ? put->data.len : 0, put->plain_size);
}

static bool reply_take(uploads_t *self, request_t *request, bool was_awaited)
{
    entry_t *entry = request->entry;
    const char *name = entry->upload.name;
    const Pb__Stored *stored = call_answer(&request->call, PB__MESSAGE__BODY_STORED);
    transfer_step_t step =
        stored ? file_sender_on_reply(&entry->sender, request->mark, stored, error_fault())
               : TRANSFER_FAILED;

    reply_gauge(self, &request->call, was_awaited);
    request_clear(request);
    if (step == TRANSFER_REWOUND) {
        requests_drop(self, entry);
        local_send_close(&self->local);
    }
    if (step == TRANSFER_FAILED || (step == TRANSFER_DONE && !entry_end(self, entry, true)))
        return uploads_fail(self, name);
    if (self->meter && (entry = TAILQ_FIRST(&self->entries)))
        meter_show(self->meter, "sending", entry->upload.name, entry->sender.confirmed);
    return true;
}

/* Takes the replies that have come, after waiting for one if asked to, and fills the window. */
static bool uploads_advance(uploads_t *self, bool waits)
{
    if (uploads_have_failed(self)) {
        *error_state() = self->failure;
        return false;
    }
    if (waits && !channel_await_any(self->channel))
        return false;
    for (call_t *call; self->channel && (call = channel_take_any(self->channel));)
        if (!reply_take(self, (request_t *)call, waits))
            return false;
    return requests_send(self);
}

/* A file that the manager may have counts as nothing until it has answered. */
static bool uploads_have_room(const uploads_t *self)
{
    uint64_t count = 0, backlog = 0;
    const entry_t *entry;

    TAILQ_FOREACH (entry, &self->entries, link) {
        count++;
        if (entry->upload.in_memory)
            backlog += entry->upload.size;
        else if (!entry->sender.probing)
            backlog += entry->upload.size - entry->sender.sent;
    }
    return count < UPLOADS_AT_ONCE && backlog < BACKLOG_LIMIT;
}

static void entry_add(uploads_t *self, const upload_t *upload)
{
    entry_t *entry = mem_zeroed(sizeof *entry);
    Pb__FileRef file = upload->file;

    entry->upload = *upload;
    entry->number = self->added++;
    file.digest.data = memcpy(&entry->digest, file.digest.data, DIGEST_SIZE);
    if (file.job_key.len)
        file.job_key.data = memcpy(entry->job_key, file.job_key.data, JOB_KEY_SIZE);
    entry->sender = file_sender_for_blob(&file, upload->size);
    entry->sender.must_probe |= upload->likely_there;
    TAILQ_INSERT_TAIL(&self->entries, entry, link);
    if (upload->size > BULK_CHUNK && !self->tried_local) {
        self->local = local_send_open(channel_address(self->channel));
        self->tried_local = true;
    }
}

bool upload_size_check(uint64_t size)
{
    return size <= OUTPUT_LIMIT ||
           error_set(FAULT_INPUT, "a file or value can have at most %lu GiB", OUTPUT_LIMIT / GIB);
}

bool uploads_add(uploads_t *self, const upload_t *upload)
{
    bool going = upload_size_check(upload->size) &&
                 (self->channel || (self->channel = channel_take(self->jm))) && uploads_poll(self);

    while (going && !uploads_have_room(self))
        going = uploads_advance(self, true);
    if (!going) {
        upload_end(upload, false);
        return false;
    }
    entry_add(self, upload);
    return requests_send(self);
}

bool uploads_poll(uploads_t *self)
{
    return uploads_advance(self, false);
}

bool uploads_finish(uploads_t *self)
{
    bool going = uploads_poll(self);

    while (going && !TAILQ_EMPTY(&self->entries))
        going = uploads_advance(self, true);
    return going;
}

bool uploads_have_failed(const uploads_t *self)
{
    return self->failure.fault.kind;
}

uint64_t uploads_added(const uploads_t *self)
{
    return self ? self->added : 0;
}

uint64_t uploads_stored(const uploads_t *self)
{
    return self && !TAILQ_EMPTY(&self->entries) ? TAILQ_FIRST(&self->entries)->number
                                                : uploads_added(self);
}

const char *uploads_culprit(const uploads_t *self)
{
    return self->culprit;
}
