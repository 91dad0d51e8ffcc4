#include "worker/net/download.h"

#include "common/base/fs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct download {
    transfer_t transfer;
    bulk_t *bulk;
    download_order_t order;
    char *path, *draft;
    int fd; /* opened with the first chunk */
    digester_t *digester;
    uint64_t size; /* until the first reply, one chunk */
    uint64_t asked, received;
    bool damaged; /* all that is left is to tell the manager */
};

void download_cancel(download_t **self_at)
{
    download_t *self = *self_at;

    if (!self)
        return;
    bulk_remove(self->bulk, &self->transfer);
    if (self->fd >= 0)
        close(self->fd);
    if (!self->order.resumed)
        unlink(self->draft);
    digester_destroy(&self->digester);
    free(self->path);
    free(self->draft);
    free(self);
    *self_at = NULL;
}

static void download_end(transfer_t *transfer, const char *failure)
{
    download_t *self = (download_t *)transfer;
    download_order_t order = self->order;

    download_cancel(&self);
    order.done(order.context, failure);
}

static size_t download_request(transfer_t *transfer, Pb__Message *message, arena_t *arena)
{
    download_t *self = (download_t *)transfer;

    if (self->asked >= self->size)
        return 0;
    Pb__Get *get = wire_set_body(arena, message, PB__MESSAGE__BODY_GET);
    get->file = WIRE_NEW(arena, file_ref);
    get->file->job = self->order.job;
    get->file->digest = (ProtobufCBinaryData){DIGEST_SIZE, self->order.digest.bytes};
    get->offset = self->asked;
    get->length = (uint32_t)MIN(self->size - self->asked, BULK_CHUNK);
    get->damaged = self->damaged;
    transfer->mark = self->asked += get->length;
    return get->length;
}

static bool chunk_keep(download_t *self, const Pb__Chunk *chunk, fault_t *fault)
{
    if (self->fd < 0)
        self->fd = open(self->draft, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (self->fd < 0 || !fs_write_all(self->fd, chunk->data.data, chunk->data.len))
        return fault_set(fault, FAULT_FAILED, "cannot write '%s': %m", self->draft);
    digester_add(self->digester, chunk->data.data, chunk->data.len);
    fs_pass_through(self->fd, self->received, self->received + chunk->data.len);
    self->received += chunk->data.len;
    self->size = chunk->size;
    if (chunk->data.len == 0 && self->received < self->size)
        return fault_set(fault, FAULT_FAILED, "the manager's copy of a file is cut short");
    return true;
}

static void download_complete(download_t *self)
{
    fault_t fault;

    if (digester_confirms(&self->digester, self->order.digest.bytes)) {
        bool kept = fs_close(self->fd, fchmod(self->fd, self->order.mode) == 0) &&
                    rename(self->draft, self->path) == 0;

        self->fd = -1;
        if (!kept)
            fault_record(&fault, FAULT_FAILED, "cannot write '%s': %m", self->path);
        download_end(&self->transfer, kept ? NULL : fault.text);
    } else if (self->order.resume_at > 0) {
        download_end(&self->transfer, "the part of a file that the worker had is damaged");
    } else {
        self->damaged = true;
        self->received = 0;
        self->size = 1;
        bulk_restart(self->bulk, &self->transfer);
    }
}

static void download_on_reply(transfer_t *transfer, const Pb__Message *reply, uint64_t mark)
{
    download_t *self = (download_t *)transfer;
    fault_t fault;

    if (reply->body_case != PB__MESSAGE__BODY_CHUNK || reply->chunk->offset != self->received) {
        bulk_restart(self->bulk, transfer);
        return;
    }
    if (self->damaged)
        download_end(transfer, BLOB_DAMAGED_WORDS);
    else if (!chunk_keep(self, reply->chunk, &fault))
        download_end(transfer, fault.text);
    else if (self->received >= self->size)
        download_complete(self);
    else if (self->received != mark)
        bulk_restart(self->bulk, transfer);
    else
        bulk_wake(self->bulk, transfer);
}

static void download_rewind(transfer_t *transfer)
{
    download_t *self = (download_t *)transfer;

    self->asked = self->received;
}

download_t *download_start(bulk_t *bulk, const download_order_t *order)
{
    static const transfer_kind_t KIND = {download_request, download_on_reply, download_rewind,
                                         download_end};
    download_t *self = mem_zeroed(sizeof *self);

    *self = (download_t){
        .transfer = {.kind = &KIND, .database = order->database},
        .bulk = bulk,
        .order = *order,
        .path = mem_string(order->path),
        .draft = mem_format("%s" DOWNLOAD_DRAFT_SUFFIX, order->path),
        .fd = -1,
        .digester = order->resumed ?: digester_new(),
        .size = order->resume_at + BULK_CHUNK,
        .asked = order->resume_at,
        .received = order->resume_at,
    };
    bulk_wake(bulk, &self->transfer);
    return self;
}
