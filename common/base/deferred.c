#include "common/base/deferred.h"

#include "common/base/clock.h"
#include "common/base/limits.h"

#include <signal.h>
#include <time.h>

static void delay_await(deferred_t *self)
{
    while (!self->stopping && !self->due)
        pthread_cond_wait(&self->change, &self->lock);

    int64_t end = clock_steady() + self->delay;
    struct timespec until = {end / SECOND, end % SECOND * (1000000000 / SECOND)};

    while (!self->stopping &&
           pthread_cond_clockwait(&self->change, &self->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
}

static void *thread_run(void *context)
{
    deferred_t *self = context;

    pthread_mutex_lock(&self->lock);
    for (delay_await(self); !self->stopping; delay_await(self))
        self->due = self->work(self->context);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

int deferred_start(deferred_t *self)
{
    sigset_t all, before;

    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->change, NULL);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(&self->thread, NULL, thread_run, self);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    self->started = error == 0;
    return error;
}

void deferred_request(deferred_t *self)
{
    if (!self->due)
        pthread_cond_signal(&self->change);
    self->due = true;
}

void deferred_stop(deferred_t *self)
{
    if (!self->started)
        return;
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_signal(&self->change);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->change);
    pthread_mutex_destroy(&self->lock);
    self->started = false;
}
