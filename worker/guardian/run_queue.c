/* The tasks that wait behind the one that a guardian runs, and the tunnels that wait for it. */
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

void guardian_enqueue_tunnel(guardian_t *self)
{
    if (self->frames.fd_count != 1)
        return;
    VECTOR_RESERVE(self->tunnels, 1);
    tunnel_request_read(&self->tunnels.at[self->tunnels.count++],
                        self->frames.fds[--self->frames.fd_count]);
}

void guardian_drop_tunnels(guardian_t *self)
{
    while (self->tunnels.count > 0)
        tunnel_request_close(&self->tunnels.at[--self->tunnels.count]);
}
