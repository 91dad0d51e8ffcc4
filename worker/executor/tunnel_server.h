/* The tunnels that clients have to this worker's tasks. They share a connection of their own to the
 * manager, so that their bytes delay no task and no heartbeat. */
#pragma once

#include "worker/executor/executor.h"

typedef struct tunnel_server tunnel_server_t;

/* It connects at the first tunnel, to wherever `control` then has its manager. */
tunnel_server_t *tunnel_server_new(executor_t *executor, const connection_t *control);
void tunnel_server_destroy(tunnel_server_t **self);

/* For those that come over `control`, while the manager knows no other way. */
void tunnel_server_on_message(void *context, const Pb__Message *message);
