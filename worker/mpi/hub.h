/* Answers the requests of exchange.h for all ranks. */
#pragma once

#include "worker/mpi/world.h"

typedef struct hub hub_t;

/* NULL, with errno, if it cannot listen. */
hub_t *hub_new(void *zmq, const world_t *world);
void *hub_socket(const hub_t *self);

/* Takes the requests that have come. */
void hub_serve(hub_t *self);
