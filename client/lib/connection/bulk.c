#include "client/lib/connection/bulk.h"

#include "common/base/clock.h"
#include "common/transfer/bulk_window.h"
#include "common/transfer/stored_stream.h"

#include <stdlib.h>
#include <string.h>

#define WINDOW (BULK_WINDOW / BULK_CHUNK)

typedef struct {
    channel_t *channel;
    Pb__FileRef file;
    call_t calls[WINDOW]; /* a ring */
    size_t sent;
    bulk_window_t window;
    uint64_t offset, end; /* what is still to be sent, or asked for */
} transfer_t;

struct download {
    transfer_t transfer;
    uint64_t stream_size; /* of a complete stream; 0 for one that grows, or a blob */
    bool doubts;          /* the next Get is for a piece that came wrong */
};

static call_t *transfer_new_call(transfer_t *self)
{
    return &self->calls[self->sent++ % WINDOW];
}

static call_t *transfer_oldest_call(transfer_t *self)
{
    return &self->calls[(self->sent - channel_pending(self->channel)) % WINDOW];
}

static bool transfer_has_room(const transfer_t *self)
{
    return channel_pending(self->channel) < bulk_window_bytes(&self->window) / BULK_CHUNK;
}

static void *transfer_next_reply(transfer_t *self, Pb__Message__BodyCase kind, int64_t deadline)
{
    const call_t *call = transfer_oldest_call(self);
    void *reply = channel_next(self->channel, kind, deadline);

    if (reply)
        bulk_window_note_reply(&self->window, clock_steady() - call->sent_at);
    return reply;
}

static void transfer_end(transfer_t *self)
{
    channel_give_back(&self->channel);
    for (size_t i = 0; i < WINDOW; i++)
        call_clear(&self->calls[i]);
}

static bool put_send(transfer_t *self, size_t size, bulk_source_t *source, void *context)
{
    call_t *call = transfer_new_call(self);
    Pb__Put *put = CALL_BEGIN(call, PUT);

    put->file = &self->file;
    put->offset = self->offset;
    put->size = self->end;
    put->data = (ProtobufCBinaryData){size, arena_alloc(&call->arena, size)};
    if (size && !source(context, self->offset, put->data.data, size))
        return false;
    self->offset += size;
    put->finish = self->offset == self->end;
    channel_send(self->channel, call);
    return true;
}

static bool put_fill_window(transfer_t *self, bulk_source_t *source, void *context)
{
    while (channel_pending(self->channel) == 0 ||
           (transfer_has_room(self) && self->offset < self->end))
        if (!put_send(self, MIN(self->end - self->offset, BULK_CHUNK), source, context))
            return false;
    return true;
}

static bool put_run(transfer_t *self, bulk_source_t *source, void *context)
{
    /* A large file may be there already, so the first Put only asks. */
    if (!put_send(self, self->end <= BULK_CHUNK ? self->end : 0, source, context))
        return false;
    do {
        const Pb__Put *put = transfer_oldest_call(self)->request.put;
        const Pb__Stored *stored =
            transfer_next_reply(self, PB__MESSAGE__BODY_STORED, DEADLINE_PLAIN);

        if (!stored || stored->complete)
            return stored;
        if (stored->size > self->end || (put->finish && stored->size == self->end))
            return error_set(FAULT_MANAGER, "the manager did not complete a file that was sent");
        if (stored->size < put->offset + put->data.len || stored->size > self->offset) {
            channel_forget(self->channel);
            self->offset = stored->size;
        }
    } while (put_fill_window(self, source, context));
    return false;
}

bool bulk_put(jm_t *jm, const Pb__FileRef *file, uint64_t size, bulk_source_t *source,
              void *context)
{
    if (size > OUTPUT_LIMIT)
        return error_set(FAULT_INPUT, "a file or value can have at most %lu GiB",
                         OUTPUT_LIMIT / GIB);

    transfer_t transfer = {.channel = channel_take(jm), .file = *file, .end = size};
    bool stored = transfer.channel && put_run(&transfer, source, context);

    transfer_end(&transfer);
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

bool bulk_put_blob(jm_t *jm, jm_job_t job, const uint8_t *job_key, const jm_bytes_t *parts,
                   size_t count, digest_t *digest)
{
    digester_t *digester = digester_new();
    uint64_t size = 0;

    for (size_t i = 0; i < count; i++) {
        digester_add(digester, parts[i].data, parts[i].size);
        size += parts[i].size;
    }
    *digest = digester_finish(&digester);

    Pb__FileRef file = bulk_blob_ref(job_key, digest);

    file.job = job;
    return bulk_put(jm, &file, size, parts_read, &(parts_cursor_t){.parts = parts});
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
    Pb__FileRef file = PB__FILE_REF__INIT;

    file.job = job;
    file.task = task->task;
    file.attempt = task->attempts;
    file.stream = (Pb__Stream)stream;
    return file;
}

download_t *download_open(jm_t *jm, const Pb__FileRef *file, uint64_t offset, uint64_t end)
{
    channel_t *channel = channel_take(jm);

    if (!channel)
        return NULL;

    download_t *self = mem_zeroed(sizeof *self);

    self->transfer = (transfer_t){.channel = channel, .file = *file, .offset = offset, .end = end};
    self->stream_size = end == DOWNLOAD_SO_FAR ? 0 : end;
    return self;
}

/* Each Get ends where a piece does. */
static void get_fill_window(download_t *download)
{
    transfer_t *self = &download->transfer;

    while (self->offset < self->end &&
           (self->end == DOWNLOAD_SO_FAR ? channel_pending(self->channel) == 0
                                         : transfer_has_room(self))) {
        call_t *call = transfer_new_call(self);
        Pb__Get *get = CALL_BEGIN(call, GET);

        get->file = &self->file;
        get->offset = self->offset;
        get->length =
            (uint32_t)MIN(self->end - self->offset, BULK_CHUNK - self->offset % BULK_CHUNK);
        get->damaged = download->doubts;
        download->doubts = false;
        self->offset += get->length;
        channel_send(self->channel, call);
    }
}

static void get_rewind(transfer_t *self, uint64_t offset)
{
    channel_forget(self->channel);
    self->offset = offset;
}

/* A piece that comes wrong is asked for again, and then the manager checks its own copy. */
static bool piece_doubt(download_t *self, const Pb__Get *get)
{
    arena_t arena = {0};

    if (get->damaged)
        fault_record(error_fault(), FAULT_MANAGER, "%s", stream_damage_words(&arena, get->file));
    arena_clear(&arena);
    self->doubts = true;
    get_rewind(&self->transfer, get->offset);
    return !get->damaged;
}

/* A growing stream has grown shorter if the manager has thrown its part away. */
static bool chunk_follow(transfer_t *self, const Pb__Get *get, const Pb__Chunk *chunk)
{
    if (self->end == DOWNLOAD_SO_FAR || chunk->data.len == 0)
        self->end = chunk->data.len ? chunk->size : get->offset;
    if (chunk->data.len < get->length)
        get_rewind(self, get->offset + chunk->data.len);
    return chunk->digest.len == 0 || stream_chunk_is_sound(chunk, get->offset, chunk->size);
}

bool download_next(download_t *self, int64_t deadline, jm_bytes_t *bytes)
{
    transfer_t *transfer = &self->transfer;

    *bytes = (jm_bytes_t){0};
    for (get_fill_window(self); transfer->sent && channel_pending(transfer->channel);
         get_fill_window(self)) {
        const Pb__Get *get = transfer_oldest_call(transfer)->request.get;
        const Pb__Chunk *chunk = transfer_next_reply(transfer, PB__MESSAGE__BODY_CHUNK, deadline);

        if (!chunk)
            return false;
        if (self->stream_size ? chunk->data.len == get->length &&
                                    stream_chunk_is_sound(chunk, get->offset, self->stream_size)
                              : chunk_follow(transfer, get, chunk)) {
            *bytes = (jm_bytes_t){chunk->data.data, chunk->data.len};
            break;
        }
        if (!piece_doubt(self, get))
            return false;
    }
    return true;
}

void download_close(download_t **self)
{
    if (*self)
        transfer_end(&(*self)->transfer);
    free(*self);
    *self = NULL;
}

bool bulk_get(jm_t *jm, const Pb__FileRef *file, uint64_t size, bulk_sink_t *sink, void *context)
{
    download_t *download = download_open(jm, file, 0, size);
    bool going = download;
    jm_bytes_t bytes;

    while (going && (going = download_next(download, DEADLINE_PLAIN, &bytes)) && bytes.size)
        going = sink(context, bytes);
    download_close(&download);
    return going;
}

typedef struct {
    digester_t *digester;
    bulk_sink_t *sink;
    void *context;
} checked_t;

static bool checked_take(void *context, jm_bytes_t bytes)
{
    checked_t *self = context;

    digester_add(self->digester, bytes.data, bytes.size);
    return self->sink(self->context, bytes);
}

static bool refuse_damaged(jm_t *jm, Pb__FileRef *file)
{
    call_t call = {0};
    Pb__Get *get = CALL_BEGIN(&call, GET);

    get->file = file;
    get->damaged = true;
    CALL_RUN(jm, &call, CHUNK);
    call_clear(&call);
    return error_set(FAULT_MANAGER, BLOB_DAMAGED_WORDS);
}

bool bulk_get_blob(jm_t *jm, jm_job_t job, const uint8_t *digest, bulk_sink_t *sink, void *context)
{
    checked_t checked = {digester_new(), sink, context};
    Pb__FileRef file = PB__FILE_REF__INIT;

    file.job = job;
    file.digest = (ProtobufCBinaryData){DIGEST_SIZE, (uint8_t *)digest};

    bool got = bulk_get(jm, &file, DOWNLOAD_SO_FAR, checked_take, &checked);
    bool sound = digester_confirms(&checked.digester, digest);

    return got && (sound || refuse_damaged(jm, &file));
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

    if (bytes.size == 0)
        return JM_OK;
    return error_status(bytes.data ? buffer_fill(&buffer, bytes)
                                   : bulk_get(jm, &file, bytes.size, buffer_fill, &buffer));
}
