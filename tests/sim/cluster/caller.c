#include "tests/sim/cluster/caller.h"

#include "tests/sim/cluster/chance.h"

#include <stdio.h>

static uint64_t request_wait(const Pb__Message *request)
{
    if (request->body_case == PB__MESSAGE__BODY_READ_RESULTS)
        return request->read_results->wait;
    return request->body_case == PB__MESSAGE__BODY_DESCRIBE ? request->describe->wait : 0;
}

static void request_send(void *subject)
{
    caller_t *caller = subject;

    if (!caller->request || !caller->port.peer)
        return;
    port_send(&caller->port, caller->request);
    event_after(&caller->again, (int64_t)request_wait(caller->request) + 2 * SECOND, request_send,
                caller);
}

static void on_link(void *owner, bool up)
{
    if (up)
        request_send(owner);
}

bool is_refusal(const Pb__Message *reply, Pb__Refusal__Cause cause)
{
    return reply->body_case == PB__MESSAGE__BODY_REFUSAL && reply->refusal->cause == cause;
}

static void on_message(void *owner, const Pb__Message *reply)
{
    caller_t *caller = owner;

    if (!caller->request || reply->request != caller->request->request)
        return;
    if (is_refusal(reply, PB__REFUSAL__CAUSE__BUSY) ||
        is_refusal(reply, PB__REFUSAL__CAUSE__DISK_FULL)) {
        event_after(&caller->again, 300 * MILLISECOND, request_send, caller);
        return;
    }
    caller->request = NULL;
    event_clear(&caller->again);
    caller->on_reply(caller->owner, reply);
}

void caller_open(caller_t *caller, const char *name, curve_key_t key, void *owner)
{
    *caller = (caller_t){
        .port = {.key = key, .keeps_order = true, on_link, on_message, caller},
        .owner = owner,
    };
    snprintf(caller->port.name, sizeof caller->port.name, "%s", name);
    port_open(&caller->port);
}

void caller_close(caller_t *caller)
{
    port_close(&caller->port);
    event_clear(&caller->again);
    arena_clear(&caller->arena);
    caller->request = NULL;
}

void *caller_ask(caller_t *caller, Pb__Message__BodyCase kind, reply_handler_t *on_reply)
{
    arena_clear(&caller->arena);
    caller->request = WIRE_NEW(&caller->arena, message);
    caller->request->version = PROTOCOL_VERSION;
    caller->request->request = chance_bits() | 1;
    caller->request->database = caller->database;
    caller->request->ticket = caller->ticket.job ? &caller->ticket : NULL;
    caller->ticket.proof = (ProtobufCBinaryData){sizeof caller->proof, caller->proof.bytes};
    caller->on_reply = on_reply;
    event_after(&caller->again, 0, request_send, caller);
    return wire_set_body(&caller->arena, caller->request, kind);
}

Pb__Ranges *caller_range(caller_t *caller, uint32_t first, uint32_t last)
{
    Pb__Ranges *ranges = WIRE_NEW(&caller->arena, ranges);
    uint32_t bounds[] = {first, last};

    ranges->n_bounds = COUNT_OF(bounds);
    ranges->bounds = arena_copy(&caller->arena, bounds, sizeof bounds);
    return ranges;
}
