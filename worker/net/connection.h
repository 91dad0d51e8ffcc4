/* A link to the manager, driven by the event loop. */
#pragma once

#include "common/net/link.h"
#include "worker/io/loop.h"

typedef struct connection connection_t;

typedef struct {
    void *context;
    void (*on_message)(void *context, const Pb__Message *message);
    /* The link's state or generation has changed, so whatever was sent may be lost. */
    void (*on_change)(void *context, link_t *link);
    link_finder_t *finder;
} connection_handlers_t;

connection_t *connection_new(loop_t *loop, const profile_t *profile,
                             const connection_handlers_t *handlers, fault_t *fault);
void connection_destroy(connection_t **self);

bool connection_send(connection_t *self, Pb__Message *message);
void connection_retry_now(connection_t *self);
link_t *connection_link(const connection_t *self);
int64_t connection_heard_at(const connection_t *self); /* its last message, pulses aside */

/* For any thread. The loop's own must call connection_send soon after, or it may miss a message. */
bool connection_send_from_thread(connection_t *self, Pb__Message *message);
