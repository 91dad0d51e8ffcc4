/* A thread that speaks for workerd while its loop is stuck in a call, as on a disk that stalls. The
 * tasks that run then keep their lease, and systemd's watchdog is satisfied. */
#pragma once

#include "worker/net/connection.h"

/* A worker that is stuck for longer is given up, so that its tasks run elsewhere. */
#define STALL_LIMIT (10 * MINUTE)

typedef struct keepalive keepalive_t;

keepalive_t *keepalive_start(const loop_t *loop, connection_t *connection, fault_t *fault);
void keepalive_stop(keepalive_t **self);

/* Whether it has spoken since the last call. The manager then waits for a Report. */
bool keepalive_has_spoken(keepalive_t *self);
