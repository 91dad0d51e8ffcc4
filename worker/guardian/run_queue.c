/* The tasks that wait behind the one that a guardian runs. */
#include "worker/guardian/guardian.h"

#include <stdlib.h>

void guardian_enqueue(guardian_t *self, frame_t *frame)
{
    queued_run_t queued;

    frame_take(frame, &queued.run, sizeof queued.run);
    queued.item = mem_copy(frame->data, frame->size);
    queued.item_size = frame->size;
    VECTOR_PUSH(self->queue, queued);
}

void guardian_skip_queue(guardian_t *self)
{
    uint32_t count = (uint32_t)self->queue.count;

    if (count == 0)
        return;
    while (self->queue.count > 0)
        free(self->queue.at[--self->queue.count].item);
    frames_put(&self->frames, GUARDIAN_SKIPPED, &count, sizeof count);
    frames_flush(&self->frames);
}
