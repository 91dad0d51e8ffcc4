/* A connection for bulk bytes: the second to the manager, or one to another worker. Transfers take
 * turns on it, a chunk each, within one window, and go on from where they were after any break. */
#pragma once

#include "common/transfer/transfer.h"
#include "worker/net/connection.h"

#include <bsd/sys/queue.h>

typedef struct bulk bulk_t;
typedef struct transfer transfer_t;

/* on_reply and on_failure may remove their transfer, and others. */
typedef struct {
    /* Gives the message a body, and returns the bytes that it moves; or leaves it without one. */
    size_t (*request)(transfer_t *self, Pb__Message *message, arena_t *arena);
    void (*on_reply)(transfer_t *self, const Pb__Message *reply, transfer_mark_t mark);
    /* Its unanswered requests will never be answered. */
    void (*rewind)(transfer_t *self);
    void (*on_failure)(transfer_t *self, const char *why);
} transfer_kind_t;

/* The first member of an upload or download. */
struct transfer {
    const transfer_kind_t *kind;
    uint64_t database;
    bool background;      /* it waits while any task waits for this worker's port */
    transfer_mark_t mark; /* set by `request`, and given back with that request's reply */
    const char *failure;  /* set by `request` to end the transfer */

    TAILQ_ENTRY(transfer) link;
    bool awake;
    int64_t resumes_at, pause;
    unsigned refusals;
};

/* It connects at the first transfer, to wherever `control` then has its manager. */
bulk_t *bulk_new(loop_t *loop, const connection_t *control);

/* Keeps the profile by its pointer. Each transfer then keeps a window of its own, since one that
 * waits for a piece which the other worker is still fetching must not hold up the rest. */
bulk_t *bulk_new_to_peer(loop_t *loop, const profile_t *profile);
void bulk_destroy(bulk_t **self);

/* Of the manager, for a connection that goes to it. */
const char *bulk_address(const bulk_t *self);

/* One handler, for whenever the connection has broken or come up. */
void bulk_on_change(bulk_t *self, loop_handler_t *handler, void *context);

link_state_t bulk_state(const bulk_t *self);
void bulk_retry_now(bulk_t *self);

/* A task waits for bytes that cross this worker's port by another way. */
void bulk_defer_background(bulk_t *self);

/* The transfer is new, or has more to ask. */
void bulk_wake(bulk_t *self, transfer_t *transfer);

/* Wakes one that continues, and restarts one that has rewound. */
void bulk_continue(bulk_t *self, transfer_t *transfer, transfer_step_t step);

/* Ignores the replies that are still to come. */
void bulk_restart(bulk_t *self, transfer_t *transfer);
void bulk_remove(bulk_t *self, transfer_t *transfer);

/* Removes it, and tells the other worker to keep the pieces that it has not yet sent. */
void bulk_withdraw(bulk_t *self, transfer_t *transfer);
