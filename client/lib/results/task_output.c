#include "client/lib/results/task_output.h"

#include "client/lib/connection/cluster.h"
#include "client/lib/results/last_lines.h"
#include "common/transfer/cut_stream.h"

#include <stdlib.h>

void task_output_free(task_output_t *self)
{
    download_close(&self->download);
    history_close(&self->history);
    for (size_t i = 0; i < TEXT_STREAMS; i++)
        free(self->rests[i].at);
}

/* A task that waits has no output of its own. Nor has one that was lost, or that was cancelled
 * after it was lost. */
static bool latest_is_in_history(const jm_task_t *task)
{
    return task->state == JM_TASK_WAITING ||
           (task_has_ended(task) &&
            (task->reason == JM_WORKER_LOST || task->reason == JM_CANCELLED) &&
            !task->streams[JM_STDOUT].size && !task->streams[JM_STDERR].size);
}

static bool latest_is_given(const task_output_t *self)
{
    const jm_task_t *task = self->task;

    if (!self->with_history)
        return task->state != JM_TASK_WAITING;
    return !latest_is_in_history(task) && task->attempts > self->given->ended_through &&
           (!self->only_attempt || self->only_attempt == task->attempts);
}

static void history_begin(const task_output_t *self, history_t *history)
{
    const jm_task_t *task = self->task;
    uint32_t after = self->given->ended_through;
    uint32_t through = task->attempts - (task->attempts && !latest_is_in_history(task));

    if (self->only_attempt) {
        after = MAX(after, self->only_attempt - 1);
        through = MIN(through, self->only_attempt);
    }
    if (self->with_history && after < through)
        history_open(history, self->jm, self->job, task->task, after, through, self->flags);
}

void task_output_begin(task_output_t *self, const jm_task_t *task, given_t *given,
                       bool every_attempt, uint64_t last_lines)
{
    self->task = task;
    self->given = given;
    self->attempt = NULL;
    self->with_history = every_attempt || self->only_attempt;
    self->last_lines = last_lines;
    for (size_t i = 0; i < TEXT_STREAMS; i++) {
        self->starts[i].attempt = 0;
        self->starts[i].lines = ALL_LINES;
    }
    history_begin(self, &self->history);
}

typedef VECTOR(struct counted {
    uint32_t attempt;
    uint64_t lines;
}) counts_t;

static bool lines_count(const task_output_t *self, const jm_task_t *attempt, jm_stream_t stream,
                        counts_t *counts)
{
    last_lines_t found;

    if (!last_lines_find(self->jm, self->job, attempt, stream, self->last_lines, &found))
        return false;
    VECTOR_PUSH(*counts, (struct counted){attempt->attempts, found.count});
    return true;
}

/* The last lines may reach back over several attempts. */
static bool start_find(task_output_t *self, jm_stream_t stream)
{
    counts_t counts = {0};
    history_t history = {0};
    const jm_task_t *attempt;
    bool counted;

    history_begin(self, &history);
    while ((counted = history_next(&history, DEADLINE_PLAIN, &attempt)) && attempt &&
           (counted = lines_count(self, attempt, stream, &counts)))
        continue;
    history_close(&history);
    self->starts[stream].attempt = self->task->attempts;
    self->starts[stream].lines = self->last_lines;
    if (counted && counts.count && latest_is_given(self))
        counted = lines_count(self, self->task, stream, &counts);
    for (uint64_t left = self->last_lines; counts.count > 0 && left > 0;) {
        struct counted last = counts.at[--counts.count];

        self->starts[stream].attempt = last.attempt;
        self->starts[stream].lines = left;
        left -= MIN(left, last.lines);
    }
    free(counts.at);
    return counted;
}

static bool starts_find(task_output_t *self)
{
    for (jm_stream_t stream = 0; stream < TEXT_STREAMS; stream++)
        if (self->flags & JM_WITH(stream) && !start_find(self, stream))
            return false;
    self->last_lines = ALL_LINES;
    return true;
}

static void text_select(task_output_t *self, size_t stream)
{
    const jm_task_t *attempt = self->attempt;
    jm_bytes_t *text = &self->texts[stream];
    bytes_t *rest = &self->rests[stream];
    echo_t *echo = &self->given->echoes[stream];

    *text = attempt->streams[stream];
    rest->count = 0;
    if ((attempt->reason != JM_CANCELLED && attempt->reason != JM_EVICTED) || !text->data ||
        echo->offset < echo->given || !cut_rest_add(rest, text->data, text->size, echo->given))
        return;
    *text = (jm_bytes_t){rest->at, rest->count};
    echo_forget(echo);
}

/* In a log of several attempts, each follows the one before and replaces none of it. */
static void attempt_begin(task_output_t *self, const jm_task_t *attempt)
{
    self->attempt = attempt;
    self->stream = JM_STDOUT;
    for (size_t i = 0; i < TEXT_STREAMS; i++) {
        echo_t *echo = &self->given->echoes[i];

        if (self->with_history && echo->attempt != attempt->attempts)
            echo_forget(echo);
        echo_select(echo, attempt->attempts);
        text_select(self, i);
    }
}

static bool attempt_runs(const task_output_t *self)
{
    return self->attempt->state == JM_TASK_RUNNING;
}

static bool stream_download(task_output_t *self, uint64_t end, int64_t deadline, jm_bytes_t *bytes)
{
    if (!self->download) {
        Pb__FileRef file = bulk_stream_ref(self->job, self->attempt, self->stream);

        self->download =
            download_open(self->jm, &file, self->given->echoes[self->stream].offset, end);
    }
    if (self->download && download_next(self->download, deadline, bytes))
        return true;
    if (!error_is(FAULT_TIMEOUT) && !error_is(FAULT_INTERRUPTED))
        download_close(&self->download);
    /* A running attempt's file goes when the attempt ends. */
    *bytes = (jm_bytes_t){0};
    return attempt_runs(self) && error_is(FAULT_INPUT);
}

/* The stream's next bytes; none at its end. */
static bool stream_read(task_output_t *self, int64_t deadline, jm_bytes_t *bytes)
{
    jm_bytes_t whole = self->texts[self->stream];
    uint64_t offset = self->given->echoes[self->stream].offset;

    *bytes = (jm_bytes_t){0};
    if (attempt_runs(self) || (self->with_history && attempt_is_open_ended(self->attempt)))
        return stream_download(self, DOWNLOAD_SO_FAR, deadline, bytes);
    if (offset >= whole.size)
        return true;
    if (!whole.data)
        return stream_download(self, whole.size, deadline, bytes);
    *bytes = (jm_bytes_t){(const char *)whole.data + offset, whole.size - offset};
    return true;
}

static step_t stream_restart(task_output_t *self, jm_output_event_t *event)
{
    download_close(&self->download);
    *event = (jm_output_event_t){JM_OUTPUT_RESTARTED, self->attempt, self->stream, {0}};
    return STEP_EVENT;
}

static bool stream_trim(task_output_t *self)
{
    uint64_t *lines = &self->starts[self->stream].lines;
    last_lines_t found;

    if (*lines == ALL_LINES)
        return true;
    if (!last_lines_find(self->jm, self->job, self->attempt, self->stream, *lines, &found))
        return false;
    echo_skip(&self->given->echoes[self->stream], found.offset);
    *lines = ALL_LINES;
    return true;
}

/* Whether it no longer goes on from what was given of an earlier attempt. */
static bool stream_starts_over(task_output_t *self)
{
    echo_t *echo = &self->given->echoes[self->stream];

    if (self->with_history)
        return false;
    if (self->flags & JM_RESTART_AT_ONCE && echo->offset < echo->given)
        return !echo_forget(echo);
    return !attempt_runs(self) && !echo_end(echo, self->texts[self->stream].size);
}

static step_t stream_step(task_output_t *self, int64_t deadline, jm_output_event_t *event)
{
    jm_bytes_t bytes = {0};

    if (self->flags & JM_WITH(self->stream) &&
        self->attempt->attempts >= self->starts[self->stream].attempt) {
        if (stream_starts_over(self))
            return stream_restart(self, event);
        if (!stream_trim(self) || !stream_read(self, deadline, &bytes))
            return STEP_FAILED;
    }
    if (bytes.size == 0) {
        download_close(&self->download);
        self->stream++;
        return STEP_QUIET;
    }
    if (!echo_take(&self->given->echoes[self->stream], &bytes,
                   attempt_runs(self) && !self->with_history))
        return stream_restart(self, event);
    *event = (jm_output_event_t){JM_OUTPUT_DATA, self->attempt, self->stream, bytes};
    return bytes.size ? STEP_EVENT : STEP_QUIET;
}

static step_t task_end(task_output_t *self, jm_output_event_t *event)
{
    *event = (jm_output_event_t){.kind = JM_OUTPUT_TASK_DONE, .task = self->task};
    self->task = NULL;
    return task_has_ended(event->task) ? STEP_EVENT : STEP_QUIET;
}

static step_t attempt_end(task_output_t *self, jm_output_event_t *event)
{
    const jm_task_t *attempt = self->attempt;

    self->attempt = NULL;
    if (attempt == self->task)
        return task_end(self, event);
    self->given->ended_through = attempt->attempts;
    *event = (jm_output_event_t){.kind = JM_OUTPUT_ATTEMPT_DONE, .task = attempt};
    return STEP_EVENT;
}

static step_t attempt_choose(task_output_t *self, int64_t deadline, jm_output_event_t *event)
{
    const jm_task_t *earlier;

    if ((self->last_lines != ALL_LINES && !starts_find(self)) ||
        !history_next(&self->history, deadline, &earlier))
        return STEP_FAILED;

    uint32_t dropped = history_dropped_through(&self->history);

    if (earlier && earlier->attempts <= dropped) {
        if (dropped > self->given->ended_through)
            cluster_notice(self->jm, "what task %u wrote up to attempt %u is no longer kept",
                           earlier->task, dropped);
        self->given->ended_through = dropped;
    } else if (earlier) {
        attempt_begin(self, earlier);
    } else {
        self->given->ended_through = MAX(self->given->ended_through, self->history.through);
        history_close(&self->history);
        if (!latest_is_given(self))
            return task_end(self, event);
        attempt_begin(self, self->task);
    }
    return STEP_QUIET;
}

step_t task_output_step(task_output_t *self, int64_t deadline, jm_output_event_t *event)
{
    if (!self->attempt)
        return attempt_choose(self, deadline, event);
    return self->stream < TEXT_STREAMS ? stream_step(self, deadline, event)
                                       : attempt_end(self, event);
}

bool task_output_is_ready(const task_output_t *self)
{
    return task_has_ended(self->task) && !self->download && !self->history.jm;
}
