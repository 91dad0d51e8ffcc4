#include "client/cli/output/relay.h"

#include "client/cli/output/console.h"
#include "client/cli/output/tags.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define BUFFER_SIZE (64 * KIB)
#define FAILURES_NAMED 10
#define GATHER_TIME (25 * MILLISECOND)
#define LARGE_BATCH 1000 /* tasks, or KiB */

/* One buffer serves both streams, so that they keep their order on one terminal. */
typedef struct {
    relay_t *relay;
    int fd;
    bytes_t buffer;
    tags_t tags;
    bool is_terminal[STDERR_FILENO + 1];
    unsigned failures;
    bool between_tasks;
    int64_t asked_at;
    uint64_t tasks, batch_tasks, batch_bytes;
} copier_t;

static bool write_out(copier_t *self, const unsigned char *data, size_t size)
{
    if (size > 0 && self->is_terminal[self->fd]) {
        console_hide_status();
        console_note_line_end(data[size - 1] == '\n');
    }
    while (size > 0 && !console_interrupted()) {
        ssize_t written = write(self->fd, data, size);

        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = self->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            self->relay->error = errno;
            break;
        }
    }
    return size == 0;
}

static bool flush(copier_t *self)
{
    size_t size = self->buffer.count;

    self->buffer.count = 0;
    return write_out(self, self->buffer.at, size);
}

static bool put(copier_t *self, int fd, jm_bytes_t bytes)
{
    if ((fd != self->fd || self->buffer.count + bytes.size > BUFFER_SIZE) && !flush(self))
        return false;
    self->fd = fd;
    if (bytes.size >= BUFFER_SIZE)
        return write_out(self, bytes.data, bytes.size);
    bytes_append(&self->buffer, bytes.data, bytes.size);
    return true;
}

static void fetch_files(relay_t *relay, const jm_task_t *task)
{
    if (relay->fetcher && !relay->fetch_error && jm_fetcher_add(relay->fetcher, task) != JM_OK)
        relay->fetch_error = mem_string(jm_error());
}

static bool end_task(copier_t *self, const jm_task_t *task)
{
    const relay_t *relay = self->relay;

    fetch_files(self->relay, task);
    self->tasks++;
    self->batch_tasks++;
    if (task->state != JM_TASK_FAILED || !relay->names_failures ||
        jm_output_progress(relay->output)->ended || self->failures++ >= FAILURES_NAMED)
        return true;
    if (!flush(self))
        return false;
    console_say("task %u %s", task->task, jm_reason_text(task->reason, task->code));
    return true;
}

static bool end_attempt(copier_t *self, const jm_task_t *attempt)
{
    if (!self->is_terminal[STDOUT_FILENO])
        return true;
    if (!flush(self))
        return false;
    console_say("attempt %u of task %u %s", attempt->attempts, attempt->task,
                jm_reason_text(attempt->reason, attempt->code));
    return true;
}

static bool take_event(copier_t *self, const jm_output_event_t *event)
{
    bool to_stderr = event->stream == JM_STDERR && !self->relay->stderr_to_stdout;

    self->between_tasks = event->kind == JM_OUTPUT_TASK_DONE;
    if (self->relay->tagged && !put(self, STDOUT_FILENO, tags_take(&self->tags, event)))
        return false;
    switch (event->kind) {
    case JM_OUTPUT_DATA:
        self->batch_bytes += event->bytes.size;
        return self->relay->tagged ||
               put(self, to_stderr ? STDERR_FILENO : STDOUT_FILENO, event->bytes);
    case JM_OUTPUT_ATTEMPT_DONE:
        return end_attempt(self, event->task);
    case JM_OUTPUT_TASK_DONE:
        return end_task(self, event->task);
    case JM_OUTPUT_RESTARTED:
        if (!flush(self))
            return false;
        console_say("task %u runs again, so its %s starts over", event->task->task,
                    event->stream == JM_STDERR ? "stderr" : "output");
        return true;
    default:
        return flush(self);
    }
}

static relay_end_t explain_write_failure(const copier_t *self)
{
    if (self->relay->error == 0)
        return RELAY_INTERRUPTED;
    return self->relay->error == EPIPE ? RELAY_PIPE_CLOSED : RELAY_WRITE_FAILED;
}

/* A request costs as much as hundreds of results, so after a small batch let more gather. The pause
 * shrinks with the work that is left, so that the job's end is not seen late. */
static void let_results_gather(copier_t *self)
{
    const jm_progress_t *job = jm_output_progress(self->relay->output);
    int64_t now = clock_steady();
    double task_interval = (double)(now - self->relay->progress.began) / (double)self->tasks;
    double pause =
        MIN((double)(self->asked_at + GATHER_TIME - now), job->waiting * task_interval / 4);

    if (pause >= MILLISECOND && self->batch_tasks + self->batch_bytes / KIB < LARGE_BATCH)
        usleep((useconds_t)pause);
    self->asked_at = clock_steady();
    self->batch_tasks = self->batch_bytes = 0;
    self->between_tasks = false;
}

static relay_end_t copy_events(copier_t *self)
{
    relay_t *relay = self->relay;

    while (!console_interrupted()) {
        jm_output_event_t event = {0};

        if (!jm_output_ready(relay->output)) {
            if (!flush(self))
                return explain_write_failure(self);
            progress_update(&relay->progress, jm_output_progress(relay->output));
            if (self->between_tasks)
                let_results_gather(self);
        }
        jm_status_t status =
            jm_output_next(relay->output, progress_patience(&relay->progress), &event);

        if (status == JM_TIMEOUT || status == JM_INTERRUPTED)
            continue;
        if (status != JM_OK) {
            flush(self);
            relay->error = (int)status;
            return RELAY_READ_FAILED;
        }
        if (!take_event(self, &event))
            return explain_write_failure(self);
        if (event.kind == JM_OUTPUT_END)
            return RELAY_ENDED;
    }
    return RELAY_INTERRUPTED;
}

relay_end_t relay_copy(relay_t *relay)
{
    copier_t self = {.relay = relay, .fd = STDOUT_FILENO};

    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        self.is_terminal[fd] = isatty(fd);
    relay_end_t end = copy_events(&self);

    console_hide_status();
    free(self.buffer.at);
    tags_free(&self.tags);
    return end;
}
