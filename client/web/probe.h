/* Finds out when a manager that stopped answering is back. The server has one thread, so it must
 * not wait for that itself. All zeroes is a probe that is not looking. */
#pragma once

#include "client/lib/jm.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    const char *profile;
    pthread_t thread;
    bool is_looking;
    atomic_bool has_ended, must_stop;
} probe_t;

void probe_start(probe_t *self);

/* False from its start until the manager has answered, or has been found to be stopped. */
bool probe_is_over(probe_t *self);
void probe_stop(probe_t *self);
