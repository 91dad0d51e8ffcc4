/* The orders that a guardian keeps for later, such as the tasks that wait behind the one that it
 * runs, and the tunnels that wait for it. */
#include "worker/guardian/guardian.h"

#include <stdlib.h>

static void run_enqueue(guardian_t *self, frame_t *frame)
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

static void abandoned_tunnels_drop(guardian_t *self)
{
    for (size_t i = self->tunnels.count; i-- > 0;) {
        if (tunnel_request_is_abandoned(&self->tunnels.at[i])) {
            tunnel_request_close(&self->tunnels.at[i]);
            self->tunnels.at[i] = self->tunnels.at[--self->tunnels.count];
        }
    }
}

/* They may wait long for a suspended task. Each holds a descriptor, and a guardian that has none
 * left cannot find the task's processes to resume or end them. */
static void tunnel_enqueue(guardian_t *self)
{
    tunnel_request_t request;

    if (self->frames.fd_count != 1)
        return;
    abandoned_tunnels_drop(self);
    tunnel_request_read(&request, self->frames.fds[--self->frames.fd_count]);
    if (self->tunnels.count < TUNNELS_LIMIT) {
        VECTOR_PUSH(self->tunnels, request);
        return;
    }
    tunnel_request_answer(&request, EXIT_FAILURE, "too many tunnels wait for the task to run");
    tunnel_request_close(&request);
}

void guardian_drop_tunnels(guardian_t *self)
{
    while (self->tunnels.count > 0)
        tunnel_request_close(&self->tunnels.at[--self->tunnels.count]);
}

void guardian_keep_order(guardian_t *self, frame_t *frame)
{
    if (frame->kind == GUARDIAN_RUN)
        run_enqueue(self, frame);
    else if (frame->kind == GUARDIAN_TUNNEL)
        tunnel_enqueue(self);
    else if (frame->kind == GUARDIAN_RESUMES)
        frame_take(frame, &self->resumes, sizeof self->resumes);
    else if (frame->kind == GUARDIAN_SERVES)
        frame_take(frame, &self->job.ids, sizeof self->job.ids);
}
