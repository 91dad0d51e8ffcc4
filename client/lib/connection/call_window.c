#include "client/lib/connection/call_window.h"

#include <stdlib.h>

#define RING (CALL_WINDOW + 1) /* with the one that was taken last */

bool call_window_open(call_window_t *self, jm_t *jm)
{
    *self = (call_window_t){channel_take(jm), .calls = mem_zeroed(RING * sizeof *self->calls)};
    return self->channel;
}

void call_window_close(call_window_t *self)
{
    channel_give_back(&self->channel);
    for (size_t i = 0; self->calls && i <= MIN(self->sent, RING - 1); i++)
        call_clear(&self->calls[i]);
    free(self->calls);
}

call_t *call_window_next(call_window_t *self)
{
    return &self->calls[self->sent % RING];
}

static size_t call_size(const call_t *call)
{
    return protobuf_c_message_get_packed_size(&call->request.done->base) + 1;
}

void call_window_send(call_window_t *self)
{
    call_t *call = call_window_next(self);

    self->sent++;
    self->bytes += call_size(call);
    channel_send(self->channel, call);
}

void *call_window_take(call_window_t *self, Pb__Message__BodyCase expected)
{
    void *answer = channel_next(self->channel, expected, DEADLINE_PLAIN);

    if (channel_pending(self->channel) < call_window_pending(self)) {
        call_clear(&self->calls[(self->taken + RING - 1) % RING]);
        self->bytes -= call_size(&self->calls[self->taken++ % RING]);
    }
    return answer;
}
