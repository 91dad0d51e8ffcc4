#include "worker/net/save_steps.h"

#include "common/base/fs.h"

#include <stdlib.h>

#define STEPS_IN_A_PUT (BULK_WINDOW / PATCH_SHORTEST)

save_steps_t save_steps_make(save_t earlier, const void *steps, size_t size)
{
    size_t count = size / sizeof(patch_step_t);

    return (save_steps_t){earlier, .list = {count ? mem_copy(steps, size) : NULL, count, count}};
}

void save_steps_free(save_steps_t *self)
{
    free(self->list.at);
    *self = (save_steps_t){0};
}

/* What is left of the step that has that byte. Its length is 0 past the end. */
static patch_step_t step_from(save_steps_t *self, uint64_t offset)
{
    if (offset < self->start)
        self->next = self->start = 0;
    while (self->next < self->list.count &&
           offset >= self->start + self->list.at[self->next].length)
        self->start += self->list.at[self->next++].length;
    if (self->next == self->list.count)
        return (patch_step_t){0};

    patch_step_t step = self->list.at[self->next];
    uint64_t done = offset - self->start;

    return (patch_step_t){step.length - done,
                          step.from == PATCH_LITERAL ? PATCH_LITERAL : step.from + done};
}

bool save_steps_fill(save_steps_t *self, file_sender_t *sender, int fd, Pb__Put *put,
                     arena_t *arena)
{
    uint64_t at = put->offset, room = put->data.len;

    put->earlier = WIRE_NEW(arena, checkpoint);
    put->earlier->attempt = self->earlier.attempt;
    put->earlier->stream = self->earlier.stream;
    put->steps = arena_alloc(arena, 2 * STEPS_IN_A_PUT * sizeof *put->steps);
    put->data.len = 0;
    while (put->n_steps < 2 * STEPS_IN_A_PUT) {
        patch_step_t step = step_from(self, at);
        bool is_literal = step.from == PATCH_LITERAL;
        uint64_t length = MIN(step.length, put->offset + BULK_WINDOW - at);

        length = is_literal ? MIN(length, room - put->data.len) : length;
        if (length == 0)
            break;
        if (is_literal && !fs_read_at(fd, put->data.data + put->data.len, length, at))
            return false;
        put->data.len += is_literal ? length : 0;
        put->steps[put->n_steps++] = length;
        put->steps[put->n_steps++] = step.from;
        at += length;
    }
    file_sender_stretch(sender, put, at);
    return true;
}
