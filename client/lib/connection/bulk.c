#include "client/lib/connection/bulk.h"

#include "client/lib/connection/local_read.h"
#include "client/lib/connection/local_send.h"
#include "client/lib/connection/task_credential.h"
#include "common/base/clock.h"
#include "common/net/compression.h"
#include "common/transfer/bulk_window.h"
#include "common/transfer/file_sender.h"
#include "common/transfer/stored_stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WINDOW (COMPRESSED_WINDOWS * BULK_WINDOW / BULK_CHUNK)

/* The requests of one transfer that are not yet answered. */
typedef struct {
    channel_t *channel;
    link_gauge_t *gauge;
    call_t calls[WINDOW]; /* a ring */
    transfer_mark_t marks[WINDOW];
    size_t sent;
    bulk_window_t window;
    local_send_t local;
} requests_t;

struct download {
    requests_t requests;
    file_receiver_t receiver;
    meter_t meter;
    char name[48]; /* empty for what is shown as it comes */
};

static bool requests_begin(requests_t *self, jm_t *jm, bool sending)
{
    self->local.fd = -1;
    self->channel = channel_take(jm);
    self->gauge = self->channel ? channel_gauge(self->channel, sending) : NULL;
    return self->channel;
}

static bool requests_have_room(const requests_t *self)
{
    size_t weight = self->local.fd >= 0 ? BULK_CHUNK
                                        : link_gauge_weigh(self->gauge, clock_steady(), BULK_CHUNK);

    return channel_pending(self->channel) < bulk_window_bytes(&self->window) / weight;
}

static call_t *requests_next_call(requests_t *self)
{
    return &self->calls[self->sent % WINDOW];
}

static void requests_send(requests_t *self, transfer_mark_t mark)
{
    self->marks[self->sent % WINDOW] = mark;
    channel_send(self->channel, requests_next_call(self));
    self->sent++;
}

/* False if the reply is malformed. */
static bool requests_note_reply(requests_t *self, call_t *call)
{
    int64_t now = clock_steady();

    bulk_window_note_reply(&self->window, now - call->sent_at);
    if (call->request.body_case == PB__MESSAGE__BODY_PUT) {
        const Pb__Put *put = call->request.put;

        /* The last one waits for the disk. */
        link_gauge_note(self->gauge, call->sent_at, now, put->finish ? 0 : put->data.len,
                        put->plain_size);
        return true;
    }

    Pb__Chunk *chunk = call->reply->chunk;

    link_gauge_note(self->gauge, call->sent_at, now, chunk->data.len, chunk->plain_size);
    return chunk_expand(&call->arena, chunk) ||
           error_set(FAULT_MANAGER, "the manager sent a piece of a file that cannot be expanded");
}

static void *requests_await(requests_t *self, Pb__Message__BodyCase kind, int64_t deadline,
                            transfer_mark_t *mark)
{
    size_t oldest = (self->sent - channel_pending(self->channel)) % WINDOW;

    /* Or the whole ring would come to hold a piece each, however few are on their way. */
    if (channel_pending(self->channel) < WINDOW)
        call_clear(&self->calls[(oldest + WINDOW - 1) % WINDOW]);

    void *reply = channel_next(self->channel, kind, deadline);

    *mark = self->marks[oldest];
    return reply && requests_note_reply(self, &self->calls[oldest]) ? reply : NULL;
}

static void requests_end(requests_t *self)
{
    channel_give_back(&self->channel);
    local_send_close(&self->local);
    for (size_t i = 0; i < WINDOW; i++)
        call_clear(&self->calls[i]);
}

static bool puts_send(requests_t *self, file_sender_t *sender, bulk_source_t *source, void *context)
{
    while (file_sender_has_request(sender) && requests_have_room(self)) {
        call_t *call = requests_next_call(self);
        Pb__Put *put = CALL_BEGIN(call, PUT);
        transfer_mark_t mark = file_sender_request(sender, put, &call->arena);

        if (put->data.len && !source(context, put->offset, put->data.data, put->data.len))
            return false;
        local_send_divert(&self->local, put, &call->arena);
        if (link_gauge_is_slow(self->gauge, clock_steady()))
            put_compress(&call->arena, put);
        requests_send(self, mark);
    }
    return true;
}

static bool puts_run(requests_t *self, file_sender_t *sender, bulk_source_t *source, void *context,
                     bulk_shown_t shown)
{
    transfer_mark_t mark;
    const Pb__Stored *stored;

    self->local = local_send_open(channel_address(self->channel), sender->latest.size);
    while (puts_send(self, sender, source, context) &&
           (stored = requests_await(self, PB__MESSAGE__BODY_STORED, DEADLINE_PLAIN, &mark))) {
        transfer_step_t step = file_sender_on_reply(sender, mark, stored, error_fault());

        if (step == TRANSFER_REWOUND) {
            channel_forget(self->channel);
            local_send_close(&self->local);
        } else if (step != TRANSFER_CONTINUES) {
            return step == TRANSFER_DONE;
        }
        if (shown.meter)
            meter_show(shown.meter, "sending", shown.name, sender->confirmed);
    }
    return false;
}

static bool size_check(uint64_t size)
{
    return size <= OUTPUT_LIMIT ||
           error_set(FAULT_INPUT, "a file or value can have at most %lu GiB", OUTPUT_LIMIT / GIB);
}

bool bulk_ask(jm_t *jm, const Pb__FileRef *file, uint64_t size, const digest_t *original,
              const digest_t *patch, Pb__Stored *stored)
{
    call_t call = {0};
    Pb__Put *put = CALL_BEGIN(&call, PUT);

    put->file = (Pb__FileRef *)file;
    put->size = size;
    put->original = (ProtobufCBinaryData){original ? DIGEST_SIZE : 0, (uint8_t *)original};
    put->patch = (ProtobufCBinaryData){patch ? DIGEST_SIZE : 0, (uint8_t *)patch};

    const Pb__Stored *reply = size_check(size) ? CALL_RUN(jm, &call, STORED) : NULL;

    *stored = (Pb__Stored)PB__STORED__INIT;
    if (reply) {
        stored->size = reply->size;
        stored->complete = reply->complete;
        stored->has_original = reply->has_original;
    }
    call_clear(&call);
    return reply;
}

bool bulk_put(jm_t *jm, const Pb__FileRef *file, uint64_t size, bulk_source_t *source,
              void *context, bulk_shown_t shown)
{
    if (!size_check(size))
        return false;

    requests_t requests = {0};
    file_sender_t sender = file_sender_for_blob(file, size);
    bool stored =
        requests_begin(&requests, jm, true) && puts_run(&requests, &sender, source, context, shown);

    requests_end(&requests);
    return stored;
}

typedef struct {
    const jm_bytes_t *parts;
    size_t index;
    uint64_t start; /* of that part */
} parts_cursor_t;

static bool parts_read(void *context, uint64_t offset, void *buffer, size_t size)
{
    parts_cursor_t *cursor = context;

    if (offset < cursor->start)
        *cursor = (parts_cursor_t){.parts = cursor->parts};
    while (size > 0) {
        const jm_bytes_t *part = &cursor->parts[cursor->index];
        uint64_t within = offset - cursor->start;

        if (within >= part->size) {
            cursor->start += part->size;
            cursor->index++;
            continue;
        }

        size_t taken = MIN(size, part->size - within);

        buffer = mempcpy(buffer, (const char *)part->data + within, taken);
        offset += taken;
        size -= taken;
    }
    return true;
}

digest_t bulk_digest(const jm_bytes_t *parts, size_t count)
{
    digester_t *digester = digester_new();

    for (size_t i = 0; i < count; i++)
        digester_add(digester, parts[i].data, parts[i].size);
    return digester_finish(&digester);
}

bool bulk_put_parts(jm_t *jm, jm_job_t job, const uint8_t *job_key, const jm_bytes_t *parts,
                    size_t count, const digest_t *digest)
{
    Pb__FileRef file = bulk_blob_ref(job_key, digest);
    uint64_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    file.job = job;

    meter_t meter = meter_begin(jm, size);
    bool stored = bulk_put(jm, &file, size, parts_read, &(parts_cursor_t){.parts = parts},
                           (bulk_shown_t){&meter, "a value"});

    meter_end(&meter);
    return stored;
}

bool bulk_put_blob(jm_t *jm, jm_job_t job, const uint8_t *job_key, const jm_bytes_t *parts,
                   size_t count, digest_t *digest)
{
    *digest = bulk_digest(parts, count);
    return bulk_put_parts(jm, job, job_key, parts, count, digest);
}

Pb__FileRef bulk_blob_ref(const uint8_t *job_key, const digest_t *digest)
{
    Pb__FileRef file = PB__FILE_REF__INIT;

    file.job_key = (ProtobufCBinaryData){job_key ? JOB_KEY_SIZE : 0, (uint8_t *)job_key};
    file.digest = (ProtobufCBinaryData){DIGEST_SIZE, (uint8_t *)digest->bytes};
    return file;
}

Pb__FileRef bulk_stream_ref(jm_job_t job, const jm_task_t *task, jm_stream_t stream)
{
    return stream_ref(job, task->task, task->attempts, (Pb__Stream)stream);
}

static void download_name(download_t *self, const Pb__FileRef *file)
{
    if (!file->task)
        snprintf(self->name, sizeof self->name, "%s", file->backup ? "the backup" : "an input");
    else if (file->stream >= PB__STREAM__FIRST_SAVE)
        snprintf(self->name, sizeof self->name, "the checkpoint of task %u", file->task);
    else if (file->stream == PB__STREAM__VALUE || file->stream == PB__STREAM__FILES)
        snprintf(self->name, sizeof self->name, "the %s of task %u",
                 file->stream == PB__STREAM__VALUE ? "value" : "files", file->task);
}

static void download_show(download_t *self)
{
    const file_receiver_t *receiver = &self->receiver;

    if (!*self->name)
        return;
    self->meter.total = receiver->size;
    meter_show(&self->meter, "fetching", self->name, receiver->received);
}

/* Takes the receiver. */
static download_t *download_new(jm_t *jm, file_receiver_t receiver)
{
    download_t *self = mem_zeroed(sizeof *self);

    self->receiver = receiver;
    self->meter = meter_begin(jm, 0);
    download_name(self, &receiver.file);
    if (!requests_begin(&self->requests, jm, false))
        download_close(&self);
    return self;
}

download_t *download_open(jm_t *jm, const Pb__FileRef *file, uint64_t offset, uint64_t end)
{
    return download_new(jm, file_receiver_for_stream(file, offset, end));
}

/* False if no reply is to come. */
static bool gets_send(requests_t *self, file_receiver_t *receiver)
{
    while (file_receiver_has_request(receiver) && requests_have_room(self)) {
        Pb__Get *get = CALL_BEGIN(requests_next_call(self), GET);

        get->compress = link_gauge_is_slow(self->gauge, clock_steady());
        requests_send(self, file_receiver_request(receiver, get));
    }
    return channel_pending(self->channel) > 0;
}

bool download_next(download_t *self, int64_t deadline, jm_bytes_t *bytes)
{
    ProtobufCBinaryData next = {0};
    transfer_mark_t mark;

    *bytes = (jm_bytes_t){0};
    while (next.len == 0 && gets_send(&self->requests, &self->receiver)) {
        const Pb__Chunk *chunk =
            requests_await(&self->requests, PB__MESSAGE__BODY_CHUNK, deadline, &mark);

        if (!chunk)
            return self->receiver.bad_blob && error_set(FAULT_MANAGER, BLOB_DAMAGED_WORDS);

        transfer_step_t step =
            file_receiver_on_reply(&self->receiver, mark, chunk, &next, error_fault());

        if (step != TRANSFER_CONTINUES)
            channel_forget(self->requests.channel);
        if (step == TRANSFER_FAILED)
            return false;
    }
    if (next.len)
        download_show(self);
    *bytes = (jm_bytes_t){next.data, next.len};
    return true;
}

void download_seek(download_t *self, uint64_t offset, uint64_t until)
{
    file_receiver_seek(&self->receiver, offset, until);
}

void download_close(download_t **self)
{
    if (!*self)
        return;
    if (*(*self)->name)
        meter_end(&(*self)->meter);
    requests_end(&(*self)->requests);
    file_receiver_free(&(*self)->receiver);
    free(*self);
    *self = NULL;
}

/* Closes the download, which may be NULL. */
static bool download_drain(download_t *download, bulk_sink_t *sink, void *context)
{
    bool going = download;
    jm_bytes_t bytes;

    while (going && (going = download_next(download, DEADLINE_PLAIN, &bytes)) && bytes.size)
        going = sink(context, bytes);
    download_close(&download);
    return going;
}

bool bulk_get(jm_t *jm, const Pb__FileRef *file, uint64_t size, bulk_sink_t *sink, void *context)
{
    return download_drain(download_open(jm, file, 0, size), sink, context);
}

bool bulk_get_blob(jm_t *jm, jm_job_t job, const uint8_t *digest, bulk_sink_t *sink, void *context)
{
    Pb__FileRef file = bulk_blob_ref(NULL, (const digest_t *)digest);

    file.job = job;
    return download_drain(download_new(jm, file_receiver_for_blob(&file, digester_new())), sink,
                          context);
}

static bool buffer_fill(void *context, jm_bytes_t bytes)
{
    void **next = context;

    *next = mempcpy(*next, bytes.data, bytes.size);
    return true;
}

jm_status_t jm_read_stream(jm_t *jm, jm_job_t job, const jm_task_t *task, jm_stream_t stream,
                           void *buffer)
{
    jm_bytes_t bytes = task->streams[stream];
    Pb__FileRef file = bulk_stream_ref(job, task, stream);

    if (bytes.size == 0 || (!bytes.data && jm->task && task_stream_read(job, task, stream, buffer)))
        return JM_OK;
    if (bytes.data)
        return error_status(buffer_fill(&buffer, bytes));

    local_read_t read = local_read(jm, &file, bytes.size, buffer);

    return error_status(read == LOCAL_READ_DECLINED
                            ? bulk_get(jm, &file, bytes.size, buffer_fill, &buffer)
                            : read == LOCAL_READ_DONE);
}
