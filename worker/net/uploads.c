#include "worker/net/uploads.h"

#include "common/base/fs.h"
#include "common/base/limits.h"
#include "worker/files/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    uint64_t size;
    digest_t digest;
} extent_t;

typedef struct upload {
    transfer_t transfer;
    TAILQ_ENTRY(upload) link;
    uploads_t *all;
    upload_source_t source;
    Pb__Stream stream;
    char *path;
    extent_t latest;
    extent_t goal; /* kept until it is reached, since only then can the manager check and show it */
    uint64_t sent, confirmed;
    bool ended, finish_sent;
    bool unsure, asking; /* after a break, one empty Put finds where to go on */
} upload_t;

struct uploads {
    bulk_t *bulk;
    const char *spool;
    uploads_done_t *done;
    void *context;
    TAILQ_HEAD(, upload) list;
};

#define ANY_STREAM ((Pb__Stream)STREAM_COUNT)

static upload_t *upload_find(const uploads_t *self, uint64_t ticket, Pb__Stream stream)
{
    upload_t *upload;

    TAILQ_FOREACH (upload, &self->list, link)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not see TAILQ_REMOVE change the head
        if (upload->source.ticket == ticket && (stream == ANY_STREAM || upload->stream == stream))
            break;
    return upload;
}

static void upload_remove(uploads_t *self, upload_t *upload)
{
    bulk_remove(self->bulk, &upload->transfer);
    TAILQ_REMOVE(&self->list, upload, link);
    unlink(upload->path);
    free(upload->path);
    free(upload);
}

/* Opened each time, so that descriptors do not limit how many streams may wait. */
static bool chunk_read(const upload_t *self, ProtobufCBinaryData *chunk)
{
    int fd = open(self->path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    bool whole = fs_read_at(fd, chunk->data, chunk->len, self->sent);
    close(fd);
    return whole;
}

static size_t upload_request(transfer_t *transfer, Pb__Message *message, arena_t *arena)
{
    upload_t *self = (upload_t *)transfer;

    if (self->finish_sent || self->asking)
        return 0;
    if (self->ended || self->unsure || self->sent == self->goal.size)
        self->goal = self->latest;

    ProtobufCBinaryData chunk = {
        .len = self->unsure ? 0 : MIN(self->goal.size - self->sent, BULK_CHUNK)};

    if (chunk.len == 0 && !self->ended && !self->unsure)
        return 0;
    chunk.data = arena_alloc(arena, chunk.len);
    if (!chunk_read(self, &chunk)) {
        transfer->failure = arena_format(arena, "cannot read '%s': %m", self->path);
        return 0;
    }
    Pb__Put *put = wire_set_body(arena, message, PB__MESSAGE__BODY_PUT);
    put->file = WIRE_NEW(arena, file_ref);
    put->file->job = self->source.job;
    put->file->task = self->source.task;
    put->file->attempt = self->source.attempt;
    put->file->stream = self->stream;
    put->offset = self->sent;
    put->data = chunk;
    put->size = self->goal.size;
    put->digest = (ProtobufCBinaryData){DIGEST_SIZE, self->goal.digest.bytes};
    self->asking = self->unsure;
    self->sent += chunk.len;
    put->finish = self->finish_sent = self->ended && self->sent == self->goal.size;
    transfer->mark = self->sent;
    return chunk.len;
}

static void upload_on_reply(transfer_t *transfer, const Pb__Message *reply, uint64_t mark)
{
    upload_t *self = (upload_t *)transfer;
    uploads_t *all = self->all;
    uint64_t ticket = self->source.ticket;

    if (reply->body_case != PB__MESSAGE__BODY_STORED)
        return;
    if (reply->stored->complete && self->ended) {
        upload_remove(all, self);
        if (!upload_find(all, ticket, ANY_STREAM))
            all->done(all->context, ticket, NULL);
        return;
    }
    self->confirmed = MIN(reply->stored->size, self->goal.size);
    self->sent = MAX(self->sent, self->confirmed);
    self->unsure = self->asking = false;
    if (reply->stored->size < mark) /* the manager has lost bytes, or thrown them away */
        bulk_restart(all->bulk, transfer);
    else
        bulk_wake(all->bulk, transfer);
}

static void upload_rewind(transfer_t *transfer)
{
    upload_t *self = (upload_t *)transfer;

    self->sent = self->confirmed;
    self->finish_sent = self->asking = false;
    self->unsure = true;
}

/* While the attempt runs nothing is lost yet: its stream may end up short enough to need no file.
 */
static void upload_on_failure(transfer_t *transfer, const char *why)
{
    upload_t *self = (upload_t *)transfer;
    uploads_t *all = self->all;
    uint64_t ticket = self->source.ticket;

    if (!self->ended) {
        transfer->failure = NULL;
        upload_rewind(transfer);
        return;
    }
    char *failure = mem_format("the worker could not deliver the task's output: %s", why);
    uploads_discard(all, ticket);
    all->done(all->context, ticket, failure);
    free(failure);
}

static upload_t *upload_get(uploads_t *self, const upload_source_t *source, Pb__Stream stream)
{
    static const transfer_kind_t KIND = {upload_request, upload_on_reply, upload_rewind,
                                         upload_on_failure};
    upload_t *upload = upload_find(self, source->ticket, stream);

    if (upload)
        return upload;
    upload = mem_zeroed(sizeof *upload);
    upload->transfer = (transfer_t){.kind = &KIND, .database = source->database};
    upload->all = self;
    upload->source = *source;
    upload->stream = stream;
    upload->path = spool_path(self->spool, source->ticket, stream);
    TAILQ_INSERT_HEAD(&self->list, upload, link);
    return upload;
}

void uploads_grow(uploads_t *self, const upload_source_t *source, Pb__Stream stream, uint64_t size,
                  digest_t digest)
{
    upload_t *upload = upload_get(self, source, stream);

    upload->latest = (extent_t){size, digest};
    bulk_wake(self->bulk, &upload->transfer);
}

void uploads_finish(uploads_t *self, const upload_source_t *source, const outcome_t *outcome)
{
    for (Pb__Stream s = 0; s < PB__STREAM__NOTE; s++) {
        const stream_t *stream = &outcome->streams[s];
        upload_t *unwanted;

        if (stream->size > 0 && !stream->data) {
            upload_get(self, source, s)->ended = true;
            uploads_grow(self, source, s, stream->size, outcome->digests[s]);
        } else if ((unwanted = upload_find(self, source->ticket, s))) {
            upload_remove(self, unwanted);
        }
    }
}

void uploads_discard(uploads_t *self, uint64_t ticket)
{
    upload_t *upload, *next;

    TAILQ_FOREACH_SAFE (upload, &self->list, link, next)
        if (upload->source.ticket == ticket)
            upload_remove(self, upload);
}

/* A manager that has restarted shows a running attempt's output only once it has the digest again.
 */
static void on_reconnected(void *context)
{
    uploads_t *self = context;
    upload_t *upload;

    TAILQ_FOREACH (upload, &self->list, link)
        bulk_restart(self->bulk, &upload->transfer);
}

uploads_t *uploads_new(bulk_t *bulk, const char *spool, uploads_done_t *done, void *context)
{
    uploads_t *self = mem_zeroed(sizeof *self);

    *self = (uploads_t){.bulk = bulk, .spool = spool, .done = done, .context = context};
    TAILQ_INIT(&self->list);
    bulk_on_change(bulk, on_reconnected, self);
    return self;
}

void uploads_destroy(uploads_t **self)
{
    upload_t *upload, *next;

    if (!*self)
        return;
    TAILQ_FOREACH_SAFE (upload, &(*self)->list, link, next)
        upload_remove(*self, upload);
    bulk_on_change((*self)->bulk, NULL, NULL);
    free(*self);
    *self = NULL;
}
