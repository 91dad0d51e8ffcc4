/* Passes tunnels' messages between clients and workers. The two ends keep all that matters, so
 * after a restart a client's next message makes its route again. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/tunnel.h"
#include "jobmanager/manager.h"

#include <inttypes.h>
#include <string.h>

#define ROUTE_IDLE_LIMIT (30 * SECOND)

typedef struct relayed_tunnel {
    uint64_t id;
    tunnel_route_t route;
    peer_t client, worker; /* the worker has a connection for tunnels alone */
    int64_t heard_at;
} relayed_t;

static relayed_t *relayed_find(manager_t *manager, uint64_t id)
{
    for (size_t i = 0; i < manager->tunnels.count; i++)
        if (manager->tunnels.at[i].id == id)
            return &manager->tunnels.at[i];
    return NULL;
}

static bool has_room(const manager_t *manager, const curve_key_t *key)
{
    size_t own = 0;

    for (size_t i = 0; i < manager->tunnels.count; i++)
        own += memcmp(&manager->tunnels.at[i].route.client, key, KEY_SIZE) == 0;
    return own < TUNNELS_LIMIT;
}

static void open_log(const tunnel_route_t *route, const Pb__TunnelOpen *open)
{
    arena_t arena = {0};

    log_info("%s %s task %u of job %" PRIu64 " on %s", route->user_name,
             tunnel_purpose(&arena, open), route->task, route->job, route->worker_name);
    arena_clear(&arena);
}

static void pass_to_worker(manager_t *manager, relayed_t *relayed, Pb__Message *message)
{
    const tunnel_route_t *route = &relayed->route;
    Pb__Tunnel *tunnel = message->tunnel;
    bool is_known = relayed->worker && listener_has_peer(manager->listener, relayed->worker);

    tunnel->job = route->job;
    tunnel->task = route->task;
    tunnel->attempt = route->attempt;
    if (tunnel->open)
        tunnel->open->user = (char *)route->user_name;
    listener_send_message(manager->listener, is_known ? relayed->worker : route->worker_peer,
                          message);
}

void tunnels_serve(manager_t *manager, const sender_t *from, const Pb__Message *request)
{
    Pb__Tunnel *tunnel = request->tunnel;
    relayed_t fresh = {.id = tunnel->id}, *relayed = relayed_find(manager, tunnel->id) ?: &fresh;
    const Pb__Message *refusal = core_permit_tunnel(manager->core, from, request, &relayed->route);
    Pb__Message passed = reply_for(manager, tunnel->id);

    if (refusal) {
        listener_send_message(manager->listener, from->peer, refusal);
        return;
    }
    if (relayed == &fresh && !has_room(manager, &from->key)) {
        refusal_send(manager, from->peer, request->request, PB__REFUSAL__CAUSE__INVALID,
                     "you have too many shells, commands and forwarded connections open");
        return;
    }
    if (relayed == &fresh) {
        VECTOR_PUSH(manager->tunnels, fresh);
        relayed = &manager->tunnels.at[manager->tunnels.count - 1];
        if (tunnel->open)
            open_log(&relayed->route, tunnel->open);
    }
    passed.body_case = PB__MESSAGE__BODY_TUNNEL;
    passed.tunnel = tunnel;
    if (relayed->route.from_worker) {
        relayed->worker = from->peer;
        listener_send_message(manager->listener, relayed->client, &passed);
        return;
    }
    relayed->client = from->peer;
    relayed->heard_at = clock_steady();
    pass_to_worker(manager, relayed, &passed);
    if (!tunnel->closed)
        return;
    *relayed = manager->tunnels.at[--manager->tunnels.count];
    listener_send_message(manager->listener, from->peer, &passed);
}

void tunnels_expire(manager_t *manager)
{
    for (size_t i = manager->tunnels.count; i-- > 0;)
        if (clock_steady() - manager->tunnels.at[i].heard_at > ROUTE_IDLE_LIMIT)
            manager->tunnels.at[i] = manager->tunnels.at[--manager->tunnels.count];
}
