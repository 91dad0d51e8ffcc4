#include "worker/net/results_download.h"

#include "common/base/fs.h"
#include "common/task/inherited.h"
#include "common/task/outcomes.h"
#include "common/transfer/file_receiver.h"
#include "common/transfer/stored_stream.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Results come a page at a time, and then each stored stream that the page names. */
typedef struct {
    uint32_t next_task, last_task; /* of those not yet in a page */
    bool asked;
    arena_t arena;
    outcomes_reader_t outcomes;
} pages_t;

struct results_download {
    transfer_t transfer;
    bulk_t *bulk;
    download_settings_t settings;
    int fd; /* of the draft, opened with the first bytes */
    uint64_t written;
    bool receiving;
    file_receiver_t receiver;
    pages_t pages;
};

void results_download_cancel(results_download_t **self_at)
{
    results_download_t *self = *self_at;

    if (!self)
        return;
    bulk_remove(self->bulk, &self->transfer);
    if (self->fd >= 0)
        close(self->fd);
    unlink(self->settings.draft);
    file_receiver_free(&self->receiver);
    arena_clear(&self->pages.arena);
    free(self);
    *self_at = NULL;
}

static void download_end(transfer_t *transfer, const char *failure)
{
    results_download_t *self = (results_download_t *)transfer;
    download_settings_t settings = self->settings;

    results_download_cancel(&self);
    settings.done(settings.context, failure);
}

static bool entry_append(results_download_t *self, const void *data, size_t size, fault_t *fault)
{
    int start = self->written ? O_APPEND : O_TRUNC;

    if (self->fd < 0)
        self->fd = open(self->settings.draft, O_WRONLY | O_CREAT | O_CLOEXEC | start, 0600);
    if (self->fd < 0 || !fs_write_all(self->fd, data, size))
        return fault_set(fault, FAULT_FAILED, "cannot write '%s': %m", self->settings.draft);
    self->written += size;
    return true;
}

static bool entry_complete(results_download_t *self, fault_t *fault)
{
    if (!entry_append(self, "", 0, fault))
        return false;

    bool kept = fs_close(self->fd, true) && rename(self->settings.draft, self->settings.path) == 0;

    self->fd = -1;
    return kept || fault_set(fault, FAULT_FAILED, "cannot write '%s': %m", self->settings.path);
}

static size_t page_request(results_download_t *self, Pb__Message *message, arena_t *arena)
{
    Pb__ReadResults *read = wire_set_body(arena, message, PB__MESSAGE__BODY_READ_RESULTS);
    uint32_t bounds[] = {self->pages.next_task, self->pages.last_task};

    read->job = self->settings.entry.job;
    read->wanted = WIRE_NEW(arena, ranges);
    read->wanted->bounds = arena_copy(arena, bounds, sizeof bounds);
    read->wanted->n_bounds = COUNT_OF(bounds);
    read->streams = 1U << PB__STREAM__FILES;
    self->pages.asked = true;
    return BULK_CHUNK;
}

static bool page_take(pages_t *self, const Pb__Results *results, fault_t *fault)
{
    if (!results->job || (results->outcomes && !outcomes_valid(results->outcomes)))
        return fault_set(fault, FAULT_FAILED, "the manager's list of results is malformed");
    arena_clear(&self->arena);
    self->outcomes = (outcomes_reader_t){
        .from = results->outcomes ? wire_copy(&self->arena, results->outcomes) : NULL};
    self->last_task = MIN(self->last_task, results->job->total);
    self->next_task = MAX(results->through, self->next_task) + 1;
    self->asked = false;
    return true;
}

/* Writes the page's results, up to the next one that has to be fetched. */
static bool page_advance(results_download_t *self, fault_t *fault)
{
    outcomes_reader_t *outcomes = &self->pages.outcomes;
    outcome_t outcome;

    while (!self->receiving && outcomes->from && outcomes_next(outcomes, &outcome)) {
        stream_t stream = outcome.streams[PB__STREAM__FILES];
        cache_entry_header_t header = {outcome.task, stream.size};
        Pb__FileRef file =
            stream_ref(self->settings.entry.job, outcome.task, outcome.attempt, PB__STREAM__FILES);

        if (stream.size == 0 || outcome.reason != PB__REASON__SUCCEEDED)
            continue;
        if (!entry_append(self, &header, sizeof header, fault) ||
            (stream.data && !entry_append(self, stream.data, stream.size, fault)))
            return false;
        self->receiving = !stream.data;
        self->receiver = file_receiver_for_stream(&file, 0, stream.size);
    }
    return true;
}

static size_t download_request(transfer_t *transfer, Pb__Message *message, arena_t *arena)
{
    results_download_t *self = (results_download_t *)transfer;

    if (!self->receiving)
        return self->pages.asked ? 0 : page_request(self, message, arena);
    if (!file_receiver_has_request(&self->receiver))
        return 0;

    Pb__Get *get = wire_set_body(arena, message, PB__MESSAGE__BODY_GET);

    transfer->mark = file_receiver_request(&self->receiver, get);
    return get->length;
}

static transfer_step_t chunk_take(results_download_t *self, transfer_mark_t mark,
                                  const Pb__Chunk *chunk, fault_t *fault)
{
    ProtobufCBinaryData bytes;
    transfer_step_t step = file_receiver_on_reply(&self->receiver, mark, chunk, &bytes, fault);

    self->receiving = step != TRANSFER_DONE;
    return bytes.len == 0 || entry_append(self, bytes.data, bytes.len, fault) ? step
                                                                              : TRANSFER_FAILED;
}

static transfer_step_t reply_take(results_download_t *self, transfer_mark_t mark,
                                  const Pb__Message *reply, fault_t *fault)
{
    transfer_step_t step = TRANSFER_REWOUND;

    if (self->receiving && reply->body_case == PB__MESSAGE__BODY_CHUNK)
        step = chunk_take(self, mark, reply->chunk, fault);
    else if (!self->receiving && reply->body_case == PB__MESSAGE__BODY_RESULTS)
        step = page_take(&self->pages, reply->results, fault) ? TRANSFER_DONE : TRANSFER_FAILED;
    if (step != TRANSFER_DONE)
        return step;
    if (!page_advance(self, fault))
        return TRANSFER_FAILED;
    if (self->receiving || self->pages.next_task <= self->pages.last_task)
        return TRANSFER_CONTINUES;
    return entry_complete(self, fault) ? TRANSFER_DONE : TRANSFER_FAILED;
}

static void download_on_reply(transfer_t *transfer, const Pb__Message *reply, transfer_mark_t mark)
{
    results_download_t *self = (results_download_t *)transfer;
    fault_t fault;
    transfer_step_t step = reply_take(self, mark, reply, &fault);

    if (step == TRANSFER_DONE || step == TRANSFER_FAILED)
        download_end(transfer, step == TRANSFER_DONE ? NULL : fault.text);
    else
        bulk_continue(self->bulk, transfer, step);
}

static void download_rewind(transfer_t *transfer)
{
    results_download_t *self = (results_download_t *)transfer;

    file_receiver_rewind(&self->receiver);
    self->pages.asked = false;
}

results_download_t *results_download_start(bulk_t *bulk, const download_settings_t *settings)
{
    static const transfer_kind_t KIND = {download_request, download_on_reply, download_rewind,
                                         download_end};
    results_download_t *self = mem_zeroed(sizeof *self);

    *self = (results_download_t){
        {.kind = &KIND, .database = settings->database}, bulk, *settings, .fd = -1};
    self->pages.next_task = (uint32_t)settings->entry.task ?: 1;
    self->pages.last_task = (uint32_t)settings->entry.task ?: JOB_TASKS_LIMIT;
    bulk_wake(bulk, &self->transfer);
    return self;
}
