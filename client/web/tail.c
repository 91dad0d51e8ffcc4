#include "client/web/tail.h"

#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

#define READING_TIME (150 * MILLISECOND)
#define KEPT_LIMIT (64 * KIB)
/* libjm looks at a running task only after it has waited once for an ended one. */
#define LULLS 2

void tail_clear(tail_t *self)
{
    jm_output_close(self->output);
    free(self->kept.at);
    memset(self, 0, sizeof *self);
}

static void tail_append(tail_t *self, jm_bytes_t bytes)
{
    size_t fresh = MIN(bytes.size, KEPT_LIMIT), old = MIN(self->kept.count, KEPT_LIMIT - fresh);

    if (old)
        memmove(self->kept.at, self->kept.at + self->kept.count - old, old);
    self->kept.count = old;
    bytes_append(&self->kept, (const char *)bytes.data + bytes.size - fresh, fresh);
    self->size += bytes.size;
}

static void tail_take(tail_t *self, const jm_output_event_t *event)
{
    if (event->kind == JM_OUTPUT_DATA) {
        tail_append(self, event->bytes);
    } else {
        self->has_ended = true;
    }
}

static jm_status_t tail_open(tail_t *self, jm_t *jm, jm_job_t job, const jm_task_report_t *task,
                             jm_stream_t stream)
{
    jm_status_t status =
        jm_output_open(jm, job, task->task, task->task, JM_WITH(stream) | JM_LIVE, &self->output);

    self->attempt = task->attempts;
    if (status == JM_OK)
        jm_output_only_attempt(self->output, MAX(task->attempts, 1));
    return status;
}

bool tail_update(tail_t *self, source_t *source, jm_job_t job, const jm_task_report_t *task,
                 jm_stream_t stream)
{
    int64_t until = clock_steady() + READING_TIME;
    jm_status_t status = JM_OK;
    jm_output_event_t event;
    int lulls = 0;

    if (task->attempts != self->attempt)
        tail_clear(self);
    if (!self->output)
        status = tail_open(self, source_jm(source), job, task, stream);
    self->is_behind = false;
    while (status == JM_OK && !self->has_ended && lulls < LULLS && !self->is_behind) {
        status = jm_output_next(self->output, 0, &event);
        if (status == JM_OK) {
            tail_take(self, &event);
            self->is_behind = !self->has_ended && clock_steady() > until;
        } else if (status == JM_TIMEOUT) {
            lulls++;
            status = JM_OK;
        }
    }
    if (source_check(source, status))
        return true;
    tail_clear(self);
    return false;
}

json_t *tail_json(const tail_t *self, arena_t *arena)
{
    const char *text = self->kept.count ? (const char *)self->kept.at : "";
    size_t size = self->kept.count;
    const char *line_end = self->size > size ? memchr(text, '\n', size / 2) : NULL;

    if (line_end) {
        size -= (size_t)(line_end + 1 - text);
        text = line_end + 1;
    }
    return json_pack("{ss sI sI sb}", "text", text_to_utf8(arena, text, size), "size",
                     (json_int_t)self->size, "left_out", (json_int_t)(self->size - size), "behind",
                     self->is_behind);
}
