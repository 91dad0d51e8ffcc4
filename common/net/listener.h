/* The socket at which a manager serves everyone, or a worker other workers: who is let in, and
 * messages to and from them. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"
#include "common/net/sender.h"

#include <zmq.h>

typedef struct listener listener_t;

typedef struct {
    void *context;
    /* 200, ZAP_UNKNOWN_KEY or ZAP_REVOKED_KEY. */
    int (*check_key)(void *context, const curve_key_t *key);
    bool logs_refused_keys;
    /* These may be NULL. The second means that more of a long message has come. */
    void (*on_disconnect)(void *context, peer_t peer);
    void (*on_progress)(void *context, peer_t peer);
} listener_handlers_t;

/* `address` is HOST:PORT or a socket's absolute path. */
listener_t *listener_new(const char *address, const curve_key_t *secret_key,
                         const listener_handlers_t *handlers, fault_t *fault);
void listener_destroy(listener_t **self);

/* As bound: with the port that was chosen, if it was 0. */
const char *listener_address(const listener_t *self);

enum {
    LISTENER_MESSAGES,
    LISTENER_KEY_CHECKS,
    LISTENER_SOCKETS
};

void listener_poll_items(const listener_t *self, zmq_pollitem_t items[LISTENER_SOCKETS]);

/* Answers the connections that wait for their key to be checked. */
void listener_check_keys(listener_t *self);

/* False when none waits. Otherwise *message is NULL if it was not worth reading. */
bool listener_receive(listener_t *self, arena_t *arena, sender_t *from, Pb__Message **message);

/* Takes the bytes. What cannot be sent is dropped: the protocol recovers from that. */
void listener_send(listener_t *self, peer_t peer, bytes_t *encoded);
void listener_send_message(listener_t *self, peer_t peer, const Pb__Message *message);

/* A peer that has gone is missed at its next pulse. */
bool listener_has_peer(listener_t *self, peer_t peer);

/* Pulses the peers that are due, which also shows who has gone, and tells of those whose
 * next message is still coming. Returns when it is next due. */
int64_t listener_pulse(listener_t *self);
