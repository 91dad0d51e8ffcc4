/* Each task's stdout and then its stderr, from the result or from stored files. While it waits for
 * a running task it can look at what that task's worker has sent so far. */
#include "client/lib/connection/bulk.h"
#include "client/lib/results/echo.h"
#include "client/lib/results/reader.h"
#include "common/base/clock.h"
#include "common/transfer/cut_stream.h"

#include <stdlib.h>

#define LIVE_INTERVAL (150 * MILLISECOND)
#define TEXT_STREAMS 2

struct jm_output {
    jm_t *jm;
    jm_job_t job;
    unsigned flags;
    jm_reader_t *reader;
    const jm_task_t *tasks; /* the rest of the reader's batch */
    size_t count;
    jm_task_t running;
    const jm_task_t *task; /* being given, or NULL */
    jm_stream_t stream;
    download_t *download;
    uint32_t echoed; /* the task that `echoes` are of */
    echo_t echoes[TEXT_STREAMS];
    jm_bytes_t texts[TEXT_STREAMS]; /* the ended task's streams, or else... */
    bytes_t rests[TEXT_STREAMS];    /* ...what was not yet given when a cancel cut them */
};

typedef enum {
    STEP_FAILED,
    STEP_QUIET,
    STEP_EVENT,
} step_t;

jm_status_t jm_output_open(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last, unsigned flags,
                           jm_output_t **output)
{
    jm_reader_t *reader;

    *output = NULL;
    flags |= flags & JM_SNAPSHOT ? JM_ENDED_ONLY : 0;
    flags &= flags & JM_AS_COMPLETED ? ~(unsigned)JM_LIVE : ~0U;
    if (jm_reader_open(jm, job, first, last, flags, &reader) != JM_OK)
        return error_status(false);
    *output = mem_zeroed(sizeof **output);
    **output = (jm_output_t){.jm = jm, .job = job, .flags = flags, .reader = reader};
    return JM_OK;
}

void jm_output_close(jm_output_t *output)
{
    if (!output)
        return;
    download_close(&output->download);
    jm_reader_close(output->reader);
    for (size_t i = 0; i < TEXT_STREAMS; i++)
        free(output->rests[i].at);
    free(output);
}

static void text_select(jm_output_t *self, size_t stream)
{
    jm_bytes_t *text = &self->texts[stream];
    bytes_t *rest = &self->rests[stream];
    echo_t *echo = &self->echoes[stream];

    *text = self->task->streams[stream];
    rest->count = 0;
    if (self->task->state != JM_TASK_CANCELLED || !text->data || echo->offset < echo->given ||
        !cut_rest_add(rest, text->data, text->size, echo->given))
        return;
    *text = (jm_bytes_t){rest->at, rest->count};
    echo->given = echo->offset = 0;
}

static void task_begin(jm_output_t *self, const jm_task_t *task)
{
    self->task = task;
    self->stream = JM_STDOUT;
    for (size_t i = 0; i < TEXT_STREAMS; i++) {
        if (self->echoed != task->task)
            self->echoes[i].given = self->echoes[i].offset = 0;
        echo_select(&self->echoes[i], task->attempts);
        text_select(self, i);
    }
    self->echoed = task->task;
}

static bool task_runs(const jm_output_t *self)
{
    return self->task->state == JM_TASK_RUNNING;
}

static bool stream_download(jm_output_t *self, uint64_t end, int64_t deadline, jm_bytes_t *bytes)
{
    if (!self->download) {
        Pb__FileRef file = bulk_stream_ref(self->job, self->task, self->stream);

        self->download = download_open(self->jm, &file, self->echoes[self->stream].offset, end);
    }
    if (self->download && download_next(self->download, deadline, bytes))
        return true;
    if (!error_is(FAULT_TIMEOUT) && !error_is(FAULT_INTERRUPTED))
        download_close(&self->download);
    /* A running attempt's file goes when the attempt ends. */
    *bytes = (jm_bytes_t){0};
    return task_runs(self) && error_is(FAULT_INPUT);
}

/* The stream's next bytes; none at its end. */
static bool stream_read(jm_output_t *self, int64_t deadline, jm_bytes_t *bytes)
{
    jm_bytes_t whole = self->texts[self->stream];
    uint64_t offset = self->echoes[self->stream].offset;

    *bytes = (jm_bytes_t){0};
    if (task_runs(self))
        return stream_download(self, DOWNLOAD_SO_FAR, deadline, bytes);
    if (offset >= whole.size)
        return true;
    if (!whole.data)
        return stream_download(self, whole.size, deadline, bytes);
    *bytes = (jm_bytes_t){(const char *)whole.data + offset, whole.size - offset};
    return true;
}

static step_t stream_restart(jm_output_t *self, jm_output_event_t *event)
{
    download_close(&self->download);
    *event = (jm_output_event_t){JM_OUTPUT_RESTARTED, self->task, self->stream, {0}};
    return STEP_EVENT;
}

static step_t stream_step(jm_output_t *self, int64_t deadline, jm_output_event_t *event)
{
    echo_t *echo = &self->echoes[self->stream];
    jm_bytes_t bytes = {0};

    if (self->flags & JM_WITH(self->stream)) {
        if (!task_runs(self) && !echo_end(echo, self->texts[self->stream].size))
            return stream_restart(self, event);
        if (!stream_read(self, deadline, &bytes))
            return STEP_FAILED;
    }
    if (bytes.size == 0) {
        download_close(&self->download);
        self->stream++;
        return STEP_QUIET;
    }
    if (!echo_take(echo, &bytes, task_runs(self)))
        return stream_restart(self, event);
    *event = (jm_output_event_t){JM_OUTPUT_DATA, self->task, self->stream, bytes};
    return bytes.size ? STEP_EVENT : STEP_QUIET;
}

static step_t task_end(jm_output_t *self, jm_output_event_t *event)
{
    bool runs = task_runs(self);

    *event = (jm_output_event_t){.kind = JM_OUTPUT_TASK_DONE, .task = self->task};
    self->task = NULL;
    return runs ? STEP_QUIET : STEP_EVENT;
}

/* `asked`: the manager was asked already in this call, so its deadline counts. */
static step_t batch_fetch(jm_output_t *self, int64_t deadline, bool asked, jm_output_event_t *event)
{
    bool follows = (self->flags & (JM_LIVE | JM_SNAPSHOT)) == JM_LIVE;
    int64_t now = clock_steady();

    if (asked && now >= deadline) {
        fault_record(error_fault(), FAULT_TIMEOUT, "job %ju has given no output in time",
                     (uintmax_t)self->job);
        return STEP_FAILED;
    }
    if (reader_next(self->reader, follows ? MIN(deadline, now + LIVE_INTERVAL) : deadline,
                    &self->tasks, &self->count)) {
        *event = (jm_output_event_t){.kind = JM_OUTPUT_END};
        return self->count ? STEP_QUIET : STEP_EVENT;
    }
    if (!follows || !error_is(FAULT_TIMEOUT))
        return STEP_FAILED;
    if (reader_running_task(self->reader, &self->running))
        task_begin(self, &self->running);
    return STEP_QUIET;
}

jm_status_t jm_output_next(jm_output_t *output, double timeout, jm_output_event_t *event)
{
    int64_t deadline = deadline_after(timeout);
    step_t step = STEP_QUIET;
    bool asked = false;

    while (step == STEP_QUIET) {
        if (output->task && output->stream < TEXT_STREAMS) {
            step = stream_step(output, deadline, event);
        } else if (output->task) {
            step = task_end(output, event);
        } else if (output->count) {
            task_begin(output, output->tasks++);
            output->count--;
        } else {
            step = batch_fetch(output, deadline, asked, event);
            asked = true;
        }
    }
    return error_status(step == STEP_EVENT);
}

bool jm_output_ready(const jm_output_t *output)
{
    return output->task ? !task_runs(output) && !output->download : output->count > 0;
}

const jm_progress_t *jm_output_progress(const jm_output_t *output)
{
    return jm_reader_progress(output->reader);
}
