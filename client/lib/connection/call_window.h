/* Many calls on their way at once, so that they share commits. They are answered in order. */
#pragma once

#include "client/lib/connection/channel.h"

#define CALL_WINDOW 256

typedef struct {
    channel_t *channel;
    call_t *calls; /* a ring */
    size_t sent, taken;
    size_t bytes; /* of the requests that have not been taken */
} call_window_t;

/* Close it even if this fails. One of all zeroes can be closed too. */
bool call_window_open(call_window_t *self, jm_t *jm);
void call_window_close(call_window_t *self);

static inline size_t call_window_pending(const call_window_t *self)
{
    return self->sent - self->taken;
}

static inline bool call_window_is_full(const call_window_t *self)
{
    return call_window_pending(self) == CALL_WINDOW;
}

/* While it is not full: the call to fill in, and then its sending. */
call_t *call_window_next(call_window_t *self);
void call_window_send(call_window_t *self);

/* The oldest call's answer, good until the next take; or NULL. A refusal counts as taken. */
void *call_window_take(call_window_t *self, Pb__Message__BodyCase expected);
