/* Keeps the machine awake while the worker has tasks, and has the manager told before it sleeps.
 * Both are logind's inhibitor locks, so without logind it does nothing. */
#pragma once

#include "worker/core/core.h"
#include "worker/io/loop.h"

typedef struct sleep_lock sleep_lock_t;

/* `on_change` is called when sleep_lock_state has changed, and must begin a new session. */
sleep_lock_t *sleep_lock_new(loop_t *loop, const worker_core_t *core, loop_handler_t *on_change,
                             void *context);
void sleep_lock_destroy(sleep_lock_t **self);

Pb__Power__Sleep sleep_lock_state(const sleep_lock_t *self);
