#include "worker/net/inheritance.h"

#include "common/base/fs.h"
#include "common/task/inherited.h"
#include "common/task/outcomes.h"
#include "common/transfer/stored_stream.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* It asks for a page of results, and then for each stored stream in that page. */
struct inheritance {
    transfer_t transfer;
    bulk_t *bulk;
    inheritance_order_t order;
    int fd;
    uint32_t next_task, last_task; /* of those not yet in a page */
    bool page_asked;
    arena_t page;
    outcomes_reader_t outcomes;
    outcome_t current;
    uint64_t size, asked, received; /* of the current one's stream, if that is stored */
    bool doubts;                    /* the piece at `received` came wrong */
};

void inheritance_cancel(inheritance_t **self)
{
    if (!*self)
        return;
    bulk_remove((*self)->bulk, &(*self)->transfer);
    if ((*self)->fd >= 0)
        close((*self)->fd);
    unlink((*self)->order.draft);
    arena_clear(&(*self)->page);
    free(*self);
    *self = NULL;
}

static void inheritance_end(transfer_t *transfer, const char *failure)
{
    inheritance_t *self = (inheritance_t *)transfer;
    inheritance_order_t order = self->order;

    inheritance_cancel(&self);
    order.done(order.context, failure);
}

static size_t page_request(inheritance_t *self, Pb__Message *message, arena_t *arena)
{
    Pb__ReadResults *read = wire_set_body(arena, message, PB__MESSAGE__BODY_READ_RESULTS);
    uint32_t bounds[] = {self->next_task, self->last_task};

    read->job = self->order.cache_entry.job;
    read->wanted = WIRE_NEW(arena, ranges);
    read->wanted->bounds = arena_copy(arena, bounds, sizeof bounds);
    read->wanted->n_bounds = COUNT_OF(bounds);
    read->streams = 1U << PB__STREAM__FILES;
    self->page_asked = true;
    return BULK_CHUNK;
}

static Pb__FileRef *current_file(const inheritance_t *self, arena_t *arena)
{
    Pb__FileRef *file = WIRE_NEW(arena, file_ref);

    file->job = self->order.cache_entry.job;
    file->task = self->current.task;
    file->attempt = self->current.attempt;
    file->stream = PB__STREAM__FILES;
    return file;
}

static size_t inheritance_request(transfer_t *transfer, Pb__Message *message, arena_t *arena)
{
    inheritance_t *self = (inheritance_t *)transfer;

    if (self->received == self->size)
        return self->page_asked ? 0 : page_request(self, message, arena);
    if (self->asked == self->size)
        return 0;

    Pb__Get *get = wire_set_body(arena, message, PB__MESSAGE__BODY_GET);

    get->file = current_file(self, arena);
    get->damaged = self->doubts && self->asked == self->received;
    get->offset = self->asked;
    get->length = (uint32_t)MIN(self->size - self->asked, BULK_CHUNK);
    transfer->mark = self->asked += get->length;
    return get->length;
}

static bool draft_append(inheritance_t *self, const void *data, size_t size, fault_t *fault)
{
    if (self->fd < 0)
        self->fd = open(self->order.draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return (self->fd >= 0 && fs_write_all(self->fd, data, size)) ||
           fault_set(fault, FAULT_FAILED, "cannot write '%s': %m", self->order.draft);
}

/* Up to the page's next stored stream. */
static bool outcomes_take(inheritance_t *self, fault_t *fault)
{
    while (self->received == self->size && self->outcomes.from &&
           outcomes_next(&self->outcomes, &self->current)) {
        stream_t stream = self->current.streams[PB__STREAM__FILES];
        cache_entry_header_t header = {self->current.task, stream.size};

        if (stream.size == 0 || self->current.reason != PB__REASON__SUCCEEDED)
            continue;
        if (!draft_append(self, &header, sizeof header, fault) ||
            (stream.data && !draft_append(self, stream.data, stream.size, fault)))
            return false;
        self->size = stream.data ? 0 : stream.size;
        self->asked = self->received = 0;
    }
    return true;
}

static bool page_take(inheritance_t *self, const Pb__Results *results, fault_t *fault)
{
    if (!results->job || (results->outcomes && !outcomes_valid(results->outcomes)))
        return fault_set(fault, FAULT_FAILED, "the manager's list of results is malformed");
    arena_clear(&self->page);
    self->outcomes = (outcomes_reader_t){
        .from = results->outcomes ? wire_copy(&self->page, results->outcomes) : NULL};
    self->last_task = MIN(self->last_task, results->job->total);
    self->next_task = MAX(results->through, self->next_task) + 1;
    self->page_asked = false;
    return true;
}

static bool chunk_is_sound(const inheritance_t *self, const Pb__Chunk *chunk, uint64_t mark)
{
    return chunk->offset + chunk->data.len == mark &&
           stream_chunk_is_sound(chunk, self->received, self->size);
}

/* A piece that comes wrong is asked for again, and then the manager checks its own copy. */
static void piece_doubt(inheritance_t *self)
{
    arena_t arena = {0};

    if (self->doubts) {
        inheritance_end(&self->transfer, stream_damage_words(&arena, current_file(self, &arena)));
    } else {
        self->doubts = true;
        bulk_restart(self->bulk, &self->transfer);
    }
    arena_clear(&arena);
}

static bool chunk_take(inheritance_t *self, const Pb__Chunk *chunk, fault_t *fault)
{
    self->received += chunk->data.len;
    self->doubts = false;
    return draft_append(self, chunk->data.data, chunk->data.len, fault);
}

static bool draft_complete(inheritance_t *self, fault_t *fault)
{
    if (!draft_append(self, "", 0, fault))
        return false;

    bool kept = fs_close(self->fd, true) && rename(self->order.draft, self->order.path) == 0;

    self->fd = -1;
    return kept || fault_set(fault, FAULT_FAILED, "cannot write '%s': %m", self->order.path);
}

static void inheritance_on_reply(transfer_t *transfer, const Pb__Message *reply, uint64_t mark)
{
    inheritance_t *self = (inheritance_t *)transfer;
    bool is_page = reply->body_case == PB__MESSAGE__BODY_RESULTS;
    fault_t fault;

    if (!is_page &&
        (reply->body_case != PB__MESSAGE__BODY_CHUNK || reply->chunk->offset != self->received))
        bulk_restart(self->bulk, transfer);
    else if (!is_page && !chunk_is_sound(self, reply->chunk, mark))
        piece_doubt(self);
    else if (!(is_page ? page_take(self, reply->results, &fault)
                       : chunk_take(self, reply->chunk, &fault)) ||
             !outcomes_take(self, &fault))
        inheritance_end(transfer, fault.text);
    else if (self->received == self->size && self->next_task > self->last_task)
        inheritance_end(transfer, draft_complete(self, &fault) ? NULL : fault.text);
    else
        bulk_wake(self->bulk, transfer);
}

static void inheritance_rewind(transfer_t *transfer)
{
    inheritance_t *self = (inheritance_t *)transfer;

    self->asked = self->received;
    self->page_asked = false;
}

inheritance_t *inheritance_start(bulk_t *bulk, const inheritance_order_t *order)
{
    static const transfer_kind_t KIND = {inheritance_request, inheritance_on_reply,
                                         inheritance_rewind, inheritance_end};
    inheritance_t *self = mem_zeroed(sizeof *self);

    *self = (inheritance_t){
        .transfer = {.kind = &KIND, .database = order->database},
        .bulk = bulk,
        .order = *order,
        .fd = -1,
        .next_task = order->cache_entry.task ?: 1,
        .last_task = order->cache_entry.task ?: JOB_TASKS_LIMIT,
    };
    bulk_wake(bulk, &self->transfer);
    return self;
}
