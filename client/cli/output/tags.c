#include "client/cli/output/tags.h"

#include "common/base/limits.h"

#include <stdlib.h>
#include <string.h>

#define LINE_LIMIT MIB /* a longer one that has not ended is broken */

static struct begun_line *begun_find(tags_t *self, uint32_t task)
{
    for (size_t i = 0; i < self->begun.count; i++)
        if (self->begun.at[i].task == task)
            return &self->begun.at[i];
    return NULL;
}

/* Ends the task's line with these bytes. */
static void line_end(tags_t *self, uint32_t task, const char *rest, size_t size)
{
    struct begun_line *begun = begun_find(self, task);

    bytes_format(&self->lines, "%u\t", task);
    if (begun) {
        bytes_append(&self->lines, begun->text.at, begun->text.count);
        free(begun->text.at);
        *begun = self->begun.at[--self->begun.count];
    }
    bytes_append(&self->lines, rest, size);
    bytes_append(&self->lines, "\n", 1);
}

static void text_take(tags_t *self, uint32_t task, const char *text, size_t size)
{
    for (const char *end; size > 0 && (end = memchr(text, '\n', size)); text = end + 1) {
        line_end(self, task, text, (size_t)(end - text));
        size -= (size_t)(end + 1 - text);
    }
    if (size == 0)
        return;
    if (!begun_find(self, task))
        VECTOR_PUSH(self->begun, (struct begun_line){.task = task});

    bytes_t *begun = &begun_find(self, task)->text;

    bytes_append(begun, text, size);
    if (begun->count >= LINE_LIMIT)
        line_end(self, task, "", 0);
}

jm_bytes_t tags_take(tags_t *self, const jm_output_event_t *event)
{
    self->lines.count = 0;
    if (event->kind == JM_OUTPUT_DATA)
        text_take(self, event->task->task, event->bytes.data, event->bytes.size);
    else if (event->kind != JM_OUTPUT_END && begun_find(self, event->task->task))
        line_end(self, event->task->task, "", 0);
    while (event->kind == JM_OUTPUT_END && self->begun.count)
        line_end(self, self->begun.at[0].task, "", 0);
    return (jm_bytes_t){self->lines.at, self->lines.count};
}

void tags_free(tags_t *self)
{
    for (size_t i = 0; i < self->begun.count; i++)
        free(self->begun.at[i].text.at);
    free(self->begun.at);
    free(self->lines.at);
}
