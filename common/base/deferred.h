/* A thread that does some work shortly after it is asked to, such as sending what a caller has left
 * lying. Requests that come meanwhile are served together. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    /* Runs with the lock held, and says whether to run again after another delay. */
    bool (*work)(void *context);
    void *context;
    int64_t delay;

    pthread_mutex_t lock; /* over what the work uses, and what follows */
    pthread_cond_t change;
    pthread_t thread;
    bool started, due, stopping;
} deferred_t;

/* Once the first three are set, and the rest zeroed. Gives 0, or an errno. */
int deferred_start(deferred_t *self);

/* With the lock held. */
void deferred_request(deferred_t *self);

/* Work that is still due is not done. Harmless on one that never started. */
void deferred_stop(deferred_t *self);
