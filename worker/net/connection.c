#include "worker/net/connection.h"

#include "common/base/clock.h"

#include <pthread.h>
#include <stdlib.h>

#define MESSAGES_A_TURN 16

struct connection {
    loop_t *loop;
    link_t *link;
    pthread_mutex_t lock; /* held in each call that uses the link's socket */
    connection_handlers_t handlers;
    watch_t watch;
    alarm_t alarm;
    link_state_t state;
    unsigned generation;
    int64_t heard_at;
};

static void notice_change(connection_t *self)
{
    if (link_state(self->link) == self->state && link_generation(self->link) == self->generation)
        return;
    self->state = link_state(self->link);
    self->generation = link_generation(self->link);
    self->handlers.on_change(self->handlers.context, self->link);
}

static void on_ready(void *context)
{
    connection_t *self = context;
    bool received = true;

    for (int count = 0; received && count < MESSAGES_A_TURN; count++) {
        arena_t arena = {0};

        pthread_mutex_lock(&self->lock);
        Pb__Message *message = link_receive(self->link, &arena);
        int64_t deadline = link_deadline(self->link);
        pthread_mutex_unlock(&self->lock);

        /* Before the handlers, whose sends bring it forward. */
        received = message != NULL;
        loop_alarm(self->loop, &self->alarm, received ? 0 : deadline);
        notice_change(self);
        if (received) {
            self->heard_at = clock_steady();
            self->handlers.on_message(self->handlers.context, message);
        }
        arena_clear(&arena);
    }
}

connection_t *connection_new(loop_t *loop, const profile_t *profile,
                             const connection_handlers_t *handlers, fault_t *fault)
{
    link_t *link = link_new(profile, fault);

    if (!link)
        return NULL;
    connection_t *self = mem_zeroed(sizeof *self);
    *self = (connection_t){.loop = loop,
                           .link = link,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .handlers = *handlers,
                           .watch = {.handler = on_ready, .context = self},
                           .alarm = {.handler = on_ready, .context = self},
                           .state = link_state(link)};
    link_set_finder(link, handlers->finder, handlers->context);
    loop_watch(loop, &self->watch, link_fd(link), EPOLLIN);
    loop_alarm(loop, &self->alarm, 0);
    return self;
}

void connection_destroy(connection_t **self_at)
{
    connection_t *self = *self_at;

    if (!self)
        return;
    loop_watch(self->loop, &self->watch, -1, 0);
    loop_alarm(self->loop, &self->alarm, ALARM_OFF);
    link_destroy(&self->link);
    free(self);
    *self_at = NULL;
}

bool connection_send_from_thread(connection_t *self, Pb__Message *message)
{
    pthread_mutex_lock(&self->lock);
    bool sent = link_send(self->link, message);
    pthread_mutex_unlock(&self->lock);
    return sent;
}

bool connection_send(connection_t *self, Pb__Message *message)
{
    loop_alarm(self->loop, &self->alarm, 0);
    return connection_send_from_thread(self, message);
}

void connection_retry_now(connection_t *self)
{
    pthread_mutex_lock(&self->lock);
    link_retry_now(self->link);
    pthread_mutex_unlock(&self->lock);
    loop_alarm(self->loop, &self->alarm, 0);
}

link_t *connection_link(const connection_t *self)
{
    return self->link;
}

int64_t connection_heard_at(const connection_t *self)
{
    return self->heard_at;
}
