#include "worker/executor/tunnel_server.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/executor/task_tunnel.h"

#include <stdlib.h>
#include <string.h>

#define CLOSED_MEMORY 1024
#define WORKER_TUNNELS_LIMIT (4UL * TUNNELS_LIMIT)

struct tunnel_server {
    executor_t *executor;
    const connection_t *control;
    connection_t *connection;
    VECTOR(task_tunnel_t *) tunnels;
    alarm_t sweep;

    /* So that a late copy of an opening does not run its command again. */
    uint64_t closed[CLOSED_MEMORY];
    size_t closed_count;
};

static void tunnel_close(tunnel_server_t *self, size_t index)
{
    self->closed[self->closed_count++ % CLOSED_MEMORY] = self->tunnels.at[index]->opening->id;
    task_tunnel_destroy(&self->tunnels.at[index]);
    self->tunnels.at[index] = self->tunnels.at[--self->tunnels.count];
}

static bool was_closed(const tunnel_server_t *self, uint64_t id)
{
    for (size_t i = 0; i < CLOSED_MEMORY; i++)
        if (self->closed[i] == id)
            return true;
    return false;
}

static void on_sweep(void *context)
{
    tunnel_server_t *self = context;
    int64_t now = clock_steady();

    for (size_t i = self->tunnels.count; i-- > 0;)
        if (now - self->tunnels.at[i]->tunnel.heard_at > TUNNEL_SILENCE_LIMIT)
            tunnel_close(self, i);
    if (self->tunnels.count)
        loop_alarm(self->executor->loop, &self->sweep, now + SECOND);
}

static void on_change(void *context, link_t *link)
{
    (void)context;
    (void)link;
}

static void manager_follow(void *context, profile_t *profile)
{
    const tunnel_server_t *self = context;

    *profile = *link_profile(connection_link(self->control));
}

static bool connection_ensure(tunnel_server_t *self)
{
    connection_handlers_t handlers = {self, tunnel_server_on_message, on_change, manager_follow};
    fault_t fault;

    if (self->connection)
        return true;
    self->connection = connection_new(
        self->executor->loop, link_profile(connection_link(self->control)), &handlers, &fault);
    if (!self->connection)
        log_fault("%s", fault.text);
    return self->connection;
}

static bool message_send(void *connection, Pb__Message *message)
{
    return connection_send(connection, message);
}

/* An opening that cannot be served yet gets no answer, and its client asks again. */
static void on_unknown(tunnel_server_t *self, const Pb__Message *message)
{
    Pb__Tunnel header = PB__TUNNEL__INIT;

    header.id = message->tunnel->id;
    if (!message->tunnel->open || was_closed(self, header.id)) {
        tunnel_send_closed(header, message_send, self->connection);
        return;
    }

    task_tunnel_t *tunnel = self->tunnels.count < WORKER_TUNNELS_LIMIT
                                ? task_tunnel_new(self->executor, self->connection, message)
                                : NULL;

    if (!tunnel)
        return;
    VECTOR_PUSH(self->tunnels, tunnel);
    if (!self->sweep.armed)
        loop_alarm(self->executor->loop, &self->sweep, clock_steady() + SECOND);
    task_tunnel_on_message(tunnel, message->tunnel);
}

void tunnel_server_on_message(void *context, const Pb__Message *message)
{
    tunnel_server_t *self = context;

    if (message->body_case != PB__MESSAGE__BODY_TUNNEL || !connection_ensure(self))
        return;

    const Pb__Tunnel *said = message->tunnel;

    for (size_t i = 0; i < self->tunnels.count; i++) {
        const Pb__Tunnel *opening = self->tunnels.at[i]->opening;

        if (opening->id != said->id || opening->job != said->job || opening->task != said->task)
            continue;
        if (said->closed)
            tunnel_close(self, i);
        else
            task_tunnel_on_message(self->tunnels.at[i], said);
        return;
    }
    if (!said->closed)
        on_unknown(self, message);
}

tunnel_server_t *tunnel_server_new(executor_t *executor, const connection_t *control)
{
    tunnel_server_t *self = mem_zeroed(sizeof *self);

    self->executor = executor;
    self->control = control;
    self->sweep = (alarm_t){.handler = on_sweep, .context = self};
    return self;
}

void tunnel_server_destroy(tunnel_server_t **self_at)
{
    tunnel_server_t *self = *self_at;

    if (!self)
        return;
    while (self->tunnels.count)
        tunnel_close(self, 0);
    loop_alarm(self->executor->loop, &self->sweep, ALARM_OFF);
    connection_destroy(&self->connection);
    free(self->tunnels.at);
    free(self);
    *self_at = NULL;
}
