/* The encrypted connection from a client or worker to its manager, or from one worker to another.
 * For one thread at a time. It connects and reconnects by itself, with a new socket after any break
 * or silence. */
#pragma once

#include "common/base/wire.h"
#include "common/config/profile.h"
#include "common/net/tcp.h"

typedef struct link link_t;

typedef enum {
    LINK_CONNECTING,
    LINK_UP,
    LINK_UNREACHABLE,   /* nobody listens, or no answer */
    LINK_WRONG_MANAGER, /* something listens that does not have the manager's key */
    LINK_UNKNOWN_KEY,
    LINK_REVOKED,
} link_state_t;

link_t *link_new(const profile_t *profile, fault_t *fault);
void link_destroy(link_t **self);

/* Readable when link_receive should be called; the same descriptor for the link's whole life. */
int link_fd(const link_t *self);

/* The steady time by which link_receive should be called again. */
int64_t link_deadline(const link_t *self);

/* The next message, in the arena, or NULL. Never blocks, and swallows pulses. Call it until NULL
 * before each wait, also after a send: ZeroMQ signals edges, not levels. */
Pb__Message *link_receive(link_t *self, arena_t *arena);

/* Stamps the version. Never blocks; false when the link is not up or its queue is full. */
bool link_send(link_t *self, Pb__Message *message);

/* LINK_UP, or how the latest try failed. */
link_state_t link_state(const link_t *self);

/* Rises each time that the link comes up: what was sent before may be lost. */
unsigned link_generation(const link_t *self);

/* Puts a state other than LINK_UP into words, with what to do. */
void link_explain(const link_t *self, fault_t *fault);

/* Called before each new try while the manager is not at its address. It may change
 * profile->address, and should not block for long. The manager's key is still what is trusted. */
typedef void link_finder_t(void *context, profile_t *profile);
void link_set_finder(link_t *self, link_finder_t *finder, void *context);

/* With the address now in use. */
const profile_t *link_profile(const link_t *self);

/* The address by which this machine is connected. False unless the link is up, over TCP. */
bool link_local_host(const link_t *self, char host[TCP_HOST_SIZE]);

/* Tries that have failed since the link was last up. */
unsigned link_failures(const link_t *self);

/* Makes the next try at once, because the manager is known to be back or much time has passed. */
void link_retry_now(link_t *self);
