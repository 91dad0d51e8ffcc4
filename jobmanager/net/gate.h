/* The manager's one socket: who is let in, and messages to and from them. */
#pragma once

#include "common/fault.h"
#include "jobmanager/core/core.h"

#include <zmq.h>

typedef struct gate gate_t;

/* `address` is HOST:PORT or a socket's absolute path. */
gate_t *gate_new(const char *address, const curve_key_t *secret_key, core_t *core, fault_t *fault);
void gate_destroy(gate_t **self);

/* As bound: with the port that was chosen, if it was 0. */
const char *gate_address(const gate_t *self);

enum {
    GATE_MESSAGES,
    GATE_KNOCKS,
    GATE_SOCKETS
};

void gate_poll_items(const gate_t *self, zmq_pollitem_t items[GATE_SOCKETS]);

/* Answers the connections that wait for their key to be checked. */
void gate_answer_knocks(gate_t *self);

/* False when none waits. Otherwise *message is NULL if it was not worth reading. */
bool gate_receive(gate_t *self, arena_t *arena, sender_t *from, Pb__Message **message);

/* Takes the bytes. What cannot be sent is dropped: the protocol mends that. */
void gate_send(gate_t *self, peer_t peer, bytes_t *encoded);
void gate_send_message(gate_t *self, peer_t peer, const Pb__Message *message);

/* A peer that has gone is missed at its next pulse. */
bool gate_has_peer(gate_t *self, peer_t peer);

/* Pulses the peers that are due, which also shows who has gone, and tells the core of those whose
 * next message is still coming. Returns when it is next due. */
int64_t gate_pulse(gate_t *self);
