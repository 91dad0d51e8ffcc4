#include "client/lib/connection/download.h"

#include "client/lib/connection/channel.h"
#include "client/lib/connection/meter.h"
#include "common/base/clock.h"
#include "common/net/compression.h"
#include "common/transfer/bulk_window.h"
#include "common/transfer/stored_stream.h"

#include <stdio.h>
#include <stdlib.h>

#define WINDOW (COMPRESSED_WINDOWS * BULK_WINDOW / BULK_CHUNK)

struct download {
    channel_t *channel;
    link_gauge_t *gauge;
    call_t calls[WINDOW]; /* a ring */
    transfer_mark_t marks[WINDOW];
    size_t sent;
    bulk_window_t window;
    file_receiver_t receiver;
    meter_t meter;
    char name[48]; /* empty for what is shown as it comes */
};

static bool window_has_room(const download_t *self)
{
    size_t weight = link_gauge_weigh(self->gauge, clock_steady(), BULK_CHUNK);

    return channel_pending(self->channel) < bulk_window_bytes(&self->window) / weight;
}

/* False if no reply is to come. */
static bool gets_send(download_t *self)
{
    while (file_receiver_has_request(&self->receiver) && window_has_room(self)) {
        size_t place = self->sent++ % WINDOW;
        Pb__Get *get = CALL_BEGIN(&self->calls[place], GET);

        get->compress = link_gauge_is_slow(self->gauge, clock_steady());
        self->marks[place] = file_receiver_request(&self->receiver, get);
        channel_send(self->channel, &self->calls[place]);
    }
    return channel_pending(self->channel) > 0;
}

static const Pb__Chunk *chunk_await(download_t *self, int64_t deadline, transfer_mark_t *mark)
{
    size_t oldest = (self->sent - channel_pending(self->channel)) % WINDOW;
    call_t *call = &self->calls[oldest];

    /* Or the whole ring would come to hold a piece each, however few are on their way. */
    if (channel_pending(self->channel) < WINDOW)
        call_clear(&self->calls[(oldest + WINDOW - 1) % WINDOW]);

    Pb__Chunk *chunk = channel_next(self->channel, PB__MESSAGE__BODY_CHUNK, deadline);
    int64_t now = clock_steady();

    if (!chunk)
        return NULL;
    *mark = self->marks[oldest];
    bulk_window_note_reply(&self->window, now - call->sent_at);
    link_gauge_note(self->gauge, call->sent_at, now, chunk->data.len, chunk->plain_size);
    if (chunk_expand(&call->arena, chunk))
        return chunk;
    fault_record(error_fault(), FAULT_MANAGER,
                 "the manager sent a piece of a file that cannot be expanded");
    return NULL;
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
    if ((self->channel = channel_take(jm)))
        self->gauge = channel_gauge(self->channel, false);
    else
        download_close(&self);
    return self;
}

download_t *download_open(jm_t *jm, const Pb__FileRef *file, uint64_t offset, uint64_t end)
{
    return download_new(jm, file_receiver_for_stream(file, offset, end));
}

download_t *download_open_blob(jm_t *jm, const Pb__FileRef *file)
{
    return download_new(jm, file_receiver_for_blob(file, digester_new()));
}

bool download_next(download_t *self, int64_t deadline, jm_bytes_t *bytes)
{
    ProtobufCBinaryData next = {0};
    transfer_mark_t mark;

    *bytes = (jm_bytes_t){0};
    while (next.len == 0 && gets_send(self)) {
        const Pb__Chunk *chunk = chunk_await(self, deadline, &mark);

        if (!chunk)
            return self->receiver.bad_blob && error_set(FAULT_MANAGER, BLOB_DAMAGED_WORDS);

        transfer_step_t step =
            file_receiver_on_reply(&self->receiver, mark, chunk, &next, error_fault());

        if (step != TRANSFER_CONTINUES)
            channel_forget(self->channel);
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
    channel_give_back(&(*self)->channel);
    for (size_t i = 0; i < WINDOW; i++)
        call_clear(&(*self)->calls[i]);
    file_receiver_free(&(*self)->receiver);
    free(*self);
    *self = NULL;
}
