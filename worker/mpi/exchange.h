/* How the ranks' helpers talk. Each asks the hub, which is in that of rank 0, over a connection
 * that only holders of the job's secret can make or read. The program's own messages never come
 * here. */
#pragma once

#include "worker/mpi/world.h"

typedef enum {
    /* Answered once `count` have come with the same `key`, with the data of them all. */
    ASK_GATHER,

    /* Of the rank that is `key`. */
    ASK_INITIALIZED,
    ASK_FINALIZED,

    /* Its program has succeeded. Answered when all have, or with words for a fault of this one's.
     * Any data are such words, for the case that it never initialized MPI. */
    ASK_ENDED,
} ask_kind_t;

/* Starts a request, and its answer. Little-endian. */
typedef struct {
    uint64_t key;
    uint32_t kind, count;
    uint32_t number, unused;
} ask_t;

typedef struct exchange exchange_t;
typedef void answer_handler_t(void *context, const uint8_t *data, size_t size);

/* NULL, with errno, if it cannot. It goes on trying while the hub is not there. */
exchange_t *exchange_new(void *zmq, const world_t *world);
void *exchange_socket(const exchange_t *self);
bool exchange_was_answered(const exchange_t *self);

void exchange_ask(exchange_t *self, ask_t ask, const void *data, size_t size,
                  answer_handler_t *handler, void *context);

/* Takes the answers that have come. */
void exchange_serve(exchange_t *self);

/* For either end: a ROUTER that listens at the hub's address, or a DEALER that connects to it. */
void *exchange_socket_open(void *zmq, const world_t *world, int type);
