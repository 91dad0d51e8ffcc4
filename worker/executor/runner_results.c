/* What comes from a runner. It runs a user's code, so nothing in it is trusted. */
#include "common/base/clock.h"
#include "worker/executor/runner_state.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define READS_A_TURN 16

static void batches_remove_first(runner_t *self)
{
    if (self->wanted.count)
        runner_fetch_end(self);
    if (self->batches.at[0].batch.in_blob)
        mapped_files_release(self->slot->executor->mapped, self->slot->number);
    memmove(self->batches.at, self->batches.at + 1,
            --self->batches.count * sizeof *self->batches.at);
}

static upload_source_t first_task_source(const runner_t *self)
{
    return batch_source(&self->batches.at[0].batch, self->capture.exec_id);
}

void runner_capture_open(runner_t *self)
{
    if (!self->capturing)
        capture_begin(&self->capture, ++self->slot->executor->last_exec_id, self->since);
    self->capturing = true;
}

bool runner_source(runner_t *self, upload_source_t *source)
{
    if (self->tasks == 0 || self->batches.at[0].serial == 0)
        return false;
    runner_capture_open(self);
    *source = first_task_source(self);
    return true;
}

static void announce(void *context, Pb__Stream stream, uint64_t size, digest_t digest)
{
    runner_t *self = context;
    upload_source_t source = first_task_source(self);

    uploads_grow(self->slot->executor->uploads, &source, stream, size, digest);
}

int64_t runner_capture_announce(runner_t *self, int64_t now)
{
    return capture_announce(&self->capture, now, announce, self);
}

void runner_capture_abandon(runner_t *self)
{
    if (self->capturing)
        uploads_discard(self->slot->executor->uploads, self->capture.exec_id);
    self->capturing = false;
}

/* The core may free the job with its last task, so it hears last. */
static void first_task_report(runner_t *self, const outcome_t *outcome, uint64_t exec_id)
{
    worker_batch_t *first = &self->batches.at[0].batch;
    const worker_job_t *job = first->job;
    uint32_t task = first->first++;

    if (--first->count == 0)
        batches_remove_first(self);
    else if (self->wanted.count)
        runner_fetch_end(self);
    self->tasks--;
    self->since = (int64_t)outcome->ended;
    exec_slot_end_task(self->slot, job, task, outcome, exec_id);
}

void runner_finish_task(runner_t *self, outcome_t *outcome, const char *words)
{
    runner_capture_open(self);
    upload_source_t source = first_task_source(self);

    capture_finish(&self->capture, outcome, words);
    uploads_finish(self->slot->executor->uploads, &source, outcome);
    self->capturing = false;
    free(self->note);
    self->note = NULL;
    first_task_report(self, outcome, source.exec_id);
}

void runner_give_back(runner_t *self, uint32_t kept)
{
    uint32_t count = self->tasks - kept;

    if (count == 0)
        return;
    if (kept > 0) {
        self->batches.at[0].batch.count = kept;
        self->batches.count = 1;
    } else {
        runner_capture_abandon(self);
        while (self->batches.count > 0)
            batches_remove_first(self);
    }
    self->tasks = kept;
    worker_core_on_unstarted(self->slot->executor->core, self->slot->number, kept, count,
                             clock_steady());
}

static bool on_result(runner_t *self, frame_t *frame)
{
    static const Pb__Reason REASONS[] = {PB__REASON__SUCCEEDED, PB__REASON__RAISED,
                                         PB__REASON__NOT_STARTED};
    runner_result_t result;

    if (!frame_take(frame, &result, sizeof result) || result.status >= COUNT_OF(REASONS) ||
        result.task != self->batches.at[0].batch.first)
        return false;
    int64_t ended = MIN(MAX(result.ended, self->since), self->drained_at);
    int64_t started = MIN(MAX(result.started, self->since), ended);
    outcome_t outcome = {.reason = REASONS[result.status],
                         .code = result.status == RUNNER_UNFIT ? 126 : 0,
                         .ended = (uint64_t)ended,
                         .duration = (uint64_t)(ended - started),
                         .cpu_time =
                             MIN(result.cpu_time, (uint64_t)(ended - started) * SLOTS_LIMIT),
                         .peak_memory = MIN(result.peak_memory, INT64_MAX)};

    if (!self->capturing && !self->note && frame->size <= INLINE_LIMIT) {
        outcome.streams[PB__STREAM__VALUE] = (stream_t){frame->size, frame->data};
        first_task_report(self, &outcome, 0);
        return true;
    }
    runner_capture_open(self);
    capture_add(&self->capture, PB__STREAM__VALUE, frame->data, frame->size);
    runner_finish_task(self, &outcome, self->note);
    return true;
}

/* Of a batch that was already taken back, it says nothing new. */
static bool on_skipped(runner_t *self, frame_t *frame)
{
    uint64_t serial;

    if (!frame_take(frame, &serial, sizeof serial))
        return false;
    if (self->tasks == 0 || serial == 0 || self->batches.at[0].serial != serial)
        return true;
    uint32_t count = self->batches.at[0].batch.count;
    runner_capture_abandon(self);
    batches_remove_first(self);
    self->tasks -= count;
    worker_core_on_unstarted(self->slot->executor->core, self->slot->number, 0, count,
                             self->drained_at);
    return true;
}

/* Without it, values come in frames. */
void runner_value_files_offer(runner_t *self)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    self->value_files.fd = ends[0];
    frames_put(&self->orders, RUNNER_VALUE_SOCKET, NULL, 0);
    self->orders.fds[self->orders.fd_count++] = ends[1];
    runner_orders_flush(self);
}

static bool on_value_open(runner_t *self)
{
    frames_t *files = &self->value_files;
    bool stays = self->batches.at[0].batch.terms.holdable >> PB__STREAM__VALUE & 1;
    uint32_t flags =
        !stays && uploads_are_local(self->slot->executor->uploads) ? RUNNER_WRITE_BACK : 0;

    runner_capture_open(self);
    if (!capture_value_is_untouched(&self->capture))
        return false;

    int fd = capture_value_open(&self->capture);

    frames_put(files, RUNNER_VALUE_OPEN, &flags, sizeof flags);
    if (fd >= 0)
        files->fds[files->fd_count++] = fd;
    /* At the end of the socket the runner falls back on frames. */
    if (!frames_flush(files) || frames_has_unsent(files))
        frames_close(files);
    return true;
}

static bool on_value_written(runner_t *self, frame_t *frame)
{
    runner_written_t written;

    if (!self->capturing || !frame_take(frame, &written, sizeof written))
        return false;

    file_hashes_t hashes = {written.size, written.checksum, (const digest_t *)frame->data};

    return frame->size == file_hashes_leaves_size(&hashes) &&
           capture_value_accept(&self->capture, &hashes);
}

static bool on_runner_ready(runner_t *self, frame_t *frame)
{
    uint32_t version;

    if (!frame_take(frame, &version, sizeof version) || version != RUNNER_PROTOCOL_VERSION)
        return false;
    if (self->state == PROCESS_STARTING)
        self->state = PROCESS_READY;
    return true;
}

static bool on_frame(runner_t *self, frame_t *frame)
{
    if (frame->kind == RUNNER_READY)
        return on_runner_ready(self, frame);
    if (frame->kind == RUNNER_SKIPPED)
        return on_skipped(self, frame);
    if (frame->kind == RUNNER_LAST) {
        runner_give_back(self, 0);
        runner_retire(self);
        return true;
    }
    /* The guardian sends the files of a runner that has died, whether or not it had a task. */
    if (self->tasks == 0 || self->batches.at[0].serial == 0)
        return frame->kind == RUNNER_FILES;
    if (frame->kind == RUNNER_FETCH)
        return runner_fetch_begin(self, frame);
    if (frame->kind == RUNNER_RESULT)
        return on_result(self, frame);
    if (frame->kind == RUNNER_VALUE_OPEN)
        return on_value_open(self);
    if (frame->kind == RUNNER_VALUE_WRITTEN)
        return on_value_written(self, frame);
    if (frame->kind == RUNNER_VALUE || frame->kind == RUNNER_FILES) {
        runner_capture_open(self);
        capture_add(&self->capture,
                    frame->kind == RUNNER_VALUE ? PB__STREAM__VALUE : PB__STREAM__FILES,
                    frame->data, frame->size);
    } else if (frame->kind == RUNNER_NOTE) {
        size_t size = MIN(frame->size, NOTE_LIMIT);
        free(self->note);
        self->note = mem_format("%.*s", (int)size, frame->data + frame->size - size);
    }
    return frame->kind == RUNNER_VALUE || frame->kind == RUNNER_FILES || frame->kind == RUNNER_NOTE;
}

static void on_nonsense(runner_t *self)
{
    bool starting = self->state == PROCESS_STARTING;
    stop_cause_t stop_cause = {
        .reason = starting ? PB__REASON__NOT_STARTED : PB__REASON__EXITED,
        .task = self->tasks > 0 ? self->batches.at[0].batch.first : 0,
        .words = starting ? "the job's runner does not speak this worker's runner protocol"
                          : "the runner broke its protocol: did the function write to "
                            "descriptor 4, or return in a forked child?",
    };

    /* Closed, so that a guardian which is writing files to it is not held up. */
    loop_watch(self->slot->executor->loop, &self->results_watch, -1, 0);
    frames_close(&self->results);
    self->results_ended = true;
    runner_end_process(self, stop_cause, 0);
}

bool runner_results_drain(runner_t *self)
{
    frames_fill_t filled = FRAMES_MORE;
    frame_t frame;

    if (self->state == PROCESS_NONE || self->results_ended)
        return true;
    for (int reads = 0; filled == FRAMES_MORE && reads < READS_A_TURN; reads++) {
        bool sensible = true;

        filled = frames_fill(&self->results);
        self->drained_at = clock_steady();
        while (sensible && frames_next(&self->results, &frame))
            sensible = on_frame(self, &frame);
        if (!sensible || self->results.oversized) {
            on_nonsense(self);
            return true;
        }
    }
    self->results_ended = filled == FRAMES_ENDED;
    return filled != FRAMES_MORE;
}

void runner_results_on_ready(void *context)
{
    runner_results_drain(context);
    runner_advance(context);
}

/* A runner gives no result while its output is unread. So once the results are drained, what is in
 * the pipe is the first task's. */
void runner_output_on_ready(void *context)
{
    runner_output_t *output = context;
    runner_t *self = output->runner;
    char unowned[4 * KIB];
    ssize_t got;

    if (!runner_results_drain(self)) {
        runner_advance(self);
        return;
    }
    /* A process that is being replaced may be another user's. */
    bool owned = self->tasks > 0 && (self->batches.at[0].serial || self->state == PROCESS_STARTING);
    if (owned) {
        runner_capture_open(self);
        got = capture_read(&self->capture, output->stream, output->fd);
    } else {
        got = read(output->fd, unowned, sizeof unowned);
    }
    if (got == 0)
        loop_watch(self->slot->executor->loop, &output->watch, -1, 0);
    runner_advance(self);
}
