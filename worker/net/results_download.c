#include "worker/net/results_download.h"

#include "common/base/fs.h"
#include "common/task/inherited.h"
#include "common/task/outcomes.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct results_download {
    transfer_t transfer;
    bulk_t *bulk;
    download_settings_t settings;
    int fd;                        /* of the draft, opened with the first page */
    uint32_t next_task, last_task; /* of those not yet in a page */
    bool asked;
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

static bool entry_append(results_download_t *self, const bytes_t *bytes, fault_t *fault)
{
    if (self->fd < 0)
        self->fd = open(self->settings.draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return (self->fd >= 0 && fs_write_all(self->fd, bytes->at, bytes->count)) ||
           fault_set(fault, FAULT_FAILED, "cannot write '%s': %m", self->settings.draft);
}

static bool entry_complete(results_download_t *self, fault_t *fault)
{
    bool kept = fs_close(self->fd, true) && rename(self->settings.draft, self->settings.path) == 0;

    self->fd = -1;
    return kept || fault_set(fault, FAULT_FAILED, "cannot write '%s': %m", self->settings.path);
}

static size_t download_request(transfer_t *transfer, Pb__Message *message, arena_t *arena)
{
    results_download_t *self = (results_download_t *)transfer;

    if (self->asked)
        return 0;

    Pb__ReadResults *read = wire_set_body(arena, message, PB__MESSAGE__BODY_READ_RESULTS);
    uint32_t bounds[] = {self->next_task, self->last_task};

    read->job = self->settings.entry.job;
    read->wanted = WIRE_NEW(arena, ranges);
    read->wanted->bounds = arena_copy(arena, bounds, sizeof bounds);
    read->wanted->n_bounds = COUNT_OF(bounds);
    read->streams = 1U << PB__STREAM__FILES;
    self->asked = true;
    return BULK_CHUNK;
}

static bool page_write(results_download_t *self, const Pb__Outcomes *page, fault_t *fault)
{
    outcomes_reader_t outcomes = {.from = page};
    bytes_t bytes = {0};

    for (outcome_t outcome; page && outcomes_next(&outcomes, &outcome);) {
        stream_t stream = outcome.streams[PB__STREAM__FILES];
        cache_entry_header_t header = {outcome.task, stream.data ? 0 : outcome.attempt,
                                       stream.size};

        if (stream.size == 0 || outcome.reason != PB__REASON__SUCCEEDED)
            continue;
        bytes_append(&bytes, &header, sizeof header);
        if (stream.data)
            bytes_append(&bytes, stream.data, stream.size);
    }

    bool written = entry_append(self, &bytes, fault);

    free(bytes.at);
    return written;
}

static transfer_step_t reply_take(results_download_t *self, const Pb__Message *reply,
                                  fault_t *fault)
{
    if (reply->body_case != PB__MESSAGE__BODY_RESULTS)
        return TRANSFER_REWOUND;

    const Pb__Results *results = reply->results;

    if (!results->job || (results->outcomes && !outcomes_valid(results->outcomes))) {
        fault_record(fault, FAULT_FAILED, "the manager's list of results is malformed");
        return TRANSFER_FAILED;
    }
    self->last_task = MIN(self->last_task, results->job->total);
    self->next_task = MAX(results->through, self->next_task) + 1;
    self->asked = false;
    if (!page_write(self, results->outcomes, fault))
        return TRANSFER_FAILED;
    if (self->next_task <= self->last_task)
        return TRANSFER_CONTINUES;
    return entry_complete(self, fault) ? TRANSFER_DONE : TRANSFER_FAILED;
}

static void download_on_reply(transfer_t *transfer, const Pb__Message *reply, transfer_mark_t mark)
{
    results_download_t *self = (results_download_t *)transfer;
    fault_t fault;
    transfer_step_t step = reply_take(self, reply, &fault);

    (void)mark;
    if (step == TRANSFER_DONE || step == TRANSFER_FAILED)
        download_end(transfer, step == TRANSFER_DONE ? NULL : fault.text);
    else
        bulk_continue(self->bulk, transfer, step);
}

static void download_rewind(transfer_t *transfer)
{
    ((results_download_t *)transfer)->asked = false;
}

results_download_t *results_download_start(bulk_t *bulk, const download_settings_t *settings)
{
    static const transfer_kind_t KIND = {download_request, download_on_reply, download_rewind,
                                         download_end};
    results_download_t *self = mem_zeroed(sizeof *self);

    *self = (results_download_t){
        {.kind = &KIND, .database = settings->database}, bulk, *settings, .fd = -1};
    self->next_task = (uint32_t)settings->entry.task ?: 1;
    self->last_task = (uint32_t)settings->entry.task ?: JOB_TASKS_LIMIT;
    bulk_wake(bulk, &self->transfer);
    return self;
}
