#include "worker/net/uploads.h"

#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/net/local_key.h"
#include "common/transfer/stored_stream.h"
#include "worker/files/spool.h"
#include "worker/net/local_offer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct upload {
    transfer_t transfer;
    TAILQ_ENTRY(upload) link;
    uploads_t *all;
    upload_source_t source;
    char *path;
    bool stays; /* the file is not the upload's to delete */
    bool paused;
    file_sender_t sender;
    local_offer_t offer;
    save_upload_t save; /* all zeroes unless it is one */
    bool is_stored;
} upload_t;

struct uploads {
    bulk_t *bulk;
    const char *spool;
    uploads_done_t *done;
    uploads_hold_t *hold;
    void *context;
    TAILQ_HEAD(, upload) list;
};

#define ANY_STREAM ((Pb__Stream)STREAM_COUNT)

static upload_t *upload_find(const uploads_t *self, uint64_t exec_id, Pb__Stream stream)
{
    upload_t *upload;

    TAILQ_FOREACH (upload, &self->list, link)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not see TAILQ_REMOVE change the head
        if (upload->source.exec_id == exec_id &&
            (stream == ANY_STREAM || upload->sender.file.stream == stream))
            break;
    return upload;
}

static void upload_remove(uploads_t *self, upload_t *upload)
{
    bulk_remove(self->bulk, &upload->transfer);
    TAILQ_REMOVE(&self->list, upload, link);
    if (!upload->stays)
        unlink(upload->path);
    free(upload->path);
    local_offer_free(&upload->offer);
    save_steps_free(&upload->save.steps);
    if (upload->save.on_end)
        upload->save.on_end(upload->save.context, upload->is_stored);
    free(upload);
}

/* Opened each time, so that descriptors do not limit how many streams may wait. */
static bool put_read(upload_t *self, Pb__Put *put, arena_t *arena)
{
    int fd = open(self->path, O_RDONLY | O_CLOEXEC);

    return fd >= 0 &&
           fs_close(fd, self->save.steps.list.count && put->data.len
                            ? save_steps_fill(&self->save.steps, &self->sender, fd, put, arena)
                            : fs_read_at(fd, put->data.data, put->data.len, put->offset));
}

static size_t upload_request(transfer_t *transfer, Pb__Message *message, arena_t *arena)
{
    upload_t *self = (upload_t *)transfer;

    if (self->paused || !file_sender_has_request(&self->sender))
        return 0;

    Pb__Put *put = wire_set_body(arena, message, PB__MESSAGE__BODY_PUT);

    put->local = local_offer_make(&self->offer, bulk_address(self->all->bulk), &self->sender,
                                  self->path, arena);
    file_sender_request(&self->sender, put, arena);
    if (!put_read(self, put, arena))
        transfer->failure = arena_format(arena, "cannot read '%s': %m", self->path);
    transfer->mark = (transfer_mark_t){put->offset, self->sender.sent, put->finish};
    return put->data.len;
}

static void upload_rewind(transfer_t *transfer)
{
    file_sender_rewind(&((upload_t *)transfer)->sender);
}

static void upload_end(upload_t *self)
{
    uploads_t *all = self->all;
    uint64_t exec_id = self->source.exec_id;

    upload_remove(all, self);
    if (!upload_find(all, exec_id, ANY_STREAM))
        all->done(all->context, exec_id, NULL);
}

/* The manager's earlier save may be gone or damaged, so the whole one is tried too. */
static void save_on_failure(upload_t *self, const char *why)
{
    if (self->save.steps.list.count == 0) {
        log_fault("cannot deliver the checkpoint of task %u of job %ju: %s", self->source.task,
                  (uintmax_t)self->source.job, why);
        upload_end(self);
        return;
    }
    save_steps_free(&self->save.steps);
    self->transfer.failure = NULL;
    self->sender.confirmed = 0;
    bulk_restart(self->all->bulk, &self->transfer);
}

/* While the attempt runs nothing is lost yet: its stream may end up short enough to need no file.
 */
static void upload_on_failure(transfer_t *transfer, const char *why)
{
    upload_t *self = (upload_t *)transfer;
    uploads_t *all = self->all;
    uint64_t exec_id = self->source.exec_id;

    if (self->save.on_end) {
        save_on_failure(self, why);
        return;
    }
    if (!self->sender.ended) {
        transfer->failure = NULL;
        upload_rewind(transfer);
        return;
    }
    char *failure = mem_format("the worker could not deliver the task's output: %s", why);
    uploads_discard(all, exec_id);
    all->done(all->context, exec_id, failure);
    free(failure);
}

static void upload_on_reply(transfer_t *transfer, const Pb__Message *reply, transfer_mark_t mark)
{
    upload_t *self = (upload_t *)transfer;
    uploads_t *all = self->all;
    fault_t fault;

    if (reply->body_case != PB__MESSAGE__BODY_STORED)
        return;

    transfer_step_t step = file_sender_on_reply(&self->sender, mark, reply->stored, &fault);

    if (step == TRANSFER_FAILED) {
        upload_on_failure(transfer, fault.text);
    } else if (step == TRANSFER_DONE) {
        self->is_stored = true;
        upload_end(self);
    } else {
        bulk_continue(all->bulk, transfer, step);
    }
}

static upload_t *upload_get(uploads_t *self, const upload_source_t *source, Pb__Stream stream)
{
    static const transfer_kind_t KIND = {upload_request, upload_on_reply, upload_rewind,
                                         upload_on_failure};
    upload_t *upload = upload_find(self, source->exec_id, stream);

    if (upload)
        return upload;

    Pb__FileRef file = stream_ref(source->job, source->task, source->attempt, stream);

    upload = mem_zeroed(sizeof *upload);
    upload->transfer = (transfer_t){.kind = &KIND, .database = source->database};
    upload->all = self;
    upload->source = *source;
    upload->sender = file_sender_for_stream(&file);
    upload->path = spool_path(self->spool, source->exec_id, stream);
    upload->offer.movable = true;
    TAILQ_INSERT_HEAD(&self->list, upload, link);
    return upload;
}

static void upload_grow(upload_t *self, file_extent_t extent, bool ended)
{
    file_sender_grow(&self->sender, extent, ended);
    bulk_wake(self->all->bulk, &self->transfer);
}

void uploads_grow(uploads_t *self, const upload_source_t *source, Pb__Stream stream, uint64_t size,
                  digest_t digest)
{
    if (!(source->holdable >> stream & 1))
        upload_grow(upload_get(self, source, stream), (file_extent_t){size, digest}, false);
}

void uploads_copy(uploads_t *self, const upload_source_t *source, Pb__Stream stream,
                  file_extent_t extent, const char *path, bool background)
{
    upload_t *upload = upload_get(self, source, stream);

    mem_replace(&upload->path, path);
    upload->stays = true;
    upload->paused = false;
    upload->offer.movable = false;
    upload->transfer.background = background;
    upload_grow(upload, extent, true);
}

void uploads_save(uploads_t *self, const upload_source_t *source, const save_upload_t *save)
{
    upload_t *upload = upload_get(self, source, save->stream);

    upload->save = *save;
    upload->offer.is_made = true;
    uploads_copy(self, source, save->stream, save->extent, save->path, false);
}

void uploads_cancel(uploads_t *self, uint64_t exec_id, Pb__Stream stream)
{
    upload_t *upload = upload_find(self, exec_id, stream);

    if (upload)
        upload_remove(self, upload);
}

void uploads_pause(uploads_t *self, uint64_t exec_id)
{
    upload_t *upload = upload_find(self, exec_id, ANY_STREAM);

    if (upload)
        upload->paused = true;
}

static void upload_finish(upload_t *self, const outcome_t *outcome, Pb__Stream stream)
{
    file_extent_t extent = {outcome->streams[stream].size, outcome->digests[stream]};
    uploads_t *all = self->all;

    self->stays = outcome->reason == PB__REASON__SUCCEEDED && self->source.holdable >> stream & 1 &&
                  all->hold(all->context, &self->source, stream, extent, self->path);
    if (self->stays) {
        upload_remove(all, self);
        return;
    }
    if (stream == PB__STREAM__VALUE)
        local_offer_set_hashes(&self->offer, outcome->value_hashes);
    upload_grow(self, extent, true);
}

void uploads_finish(uploads_t *self, const upload_source_t *source, const outcome_t *outcome)
{
    for (Pb__Stream s = 0; s < PB__STREAM__NOTE; s++) {
        const stream_t *stream = &outcome->streams[s];
        upload_t *unwanted;

        if (stream->size > 0 && !stream->data)
            upload_finish(upload_get(self, source, s), outcome, s);
        else if ((unwanted = upload_find(self, source->exec_id, s)))
            upload_remove(self, unwanted);
    }
}

bool uploads_are_local(const uploads_t *self)
{
    curve_key_t key;

    return local_key_read(bulk_address(self->bulk), &key);
}

void uploads_discard(uploads_t *self, uint64_t exec_id)
{
    upload_t *upload, *next;

    TAILQ_FOREACH_SAFE (upload, &self->list, link, next)
        if (upload->source.exec_id == exec_id)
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

uploads_t *uploads_new(bulk_t *bulk, const char *spool, uploads_done_t *done, uploads_hold_t *hold,
                       void *context)
{
    uploads_t *self = mem_zeroed(sizeof *self);

    *self =
        (uploads_t){.bulk = bulk, .spool = spool, .done = done, .hold = hold, .context = context};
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
