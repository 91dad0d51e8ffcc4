/* A client's connection. It has one request at a time, and sends it again under the same id until
 * it gets an answer that waiting will not change. */
#pragma once

#include "common/task/ticket.h"
#include "tests/sim/cluster/network.h"

typedef void reply_handler_t(void *owner, const Pb__Message *reply);

typedef struct {
    port_t port;
    void *owner;
    uint64_t database; /* named in each request, unless 0 */
    Pb__Ticket ticket; /* likewise, unless its job is 0 */
    ticket_proof_t proof;
    arena_t arena; /* of the request */
    Pb__Message *request;
    reply_handler_t *on_reply;
    event_t again;
} caller_t;

void caller_open(caller_t *caller, const char *name, curve_key_t key, void *owner);
void caller_close(caller_t *caller);

/* Returns the body to fill in. It is sent once the present event is over. */
void *caller_ask(caller_t *caller, Pb__Message__BodyCase kind, reply_handler_t *on_reply);

/* For the request that is being made. */
Pb__Ranges *caller_range(caller_t *caller, uint32_t first, uint32_t last);

bool is_refusal(const Pb__Message *reply, Pb__Refusal__Cause cause);
