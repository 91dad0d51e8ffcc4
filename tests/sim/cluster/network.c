#include "tests/sim/cluster/network.h"

#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/head.h"
#include "tests/sim/cluster/trace.h"

#include <stdlib.h>
#include <string.h>

typedef struct packet {
    LIST_ENTRY(packet) link;
    event_t arrival;
    port_t *port;
    bool inbound; /* to the manager */
    size_t size;
    uint8_t bytes[];
} packet_t;

typedef struct {
    peer_t peer;
    port_t *port; /* NULL once it has ended */
    event_t noticed;
} connection_t;

weather_t weather;
static VECTOR(connection_t *) connections; /* by peer, from 1 */

static void on_connect(void *subject)
{
    port_t *port = subject;

    if (!head.core || agenda_now() < port->cut_until) {
        event_after(&port->change, chance_spread(20 * MILLISECOND, 2 * SECOND), on_connect, port);
        return;
    }

    connection_t *connection = mem_zeroed(sizeof *connection);

    VECTOR_PUSH(connections, connection);
    connection->port = port;
    connection->peer = port->peer = connections.count;
    port->arrivals[0] = port->arrivals[1] = 0;
    trace("%s connects", port->name);
    port->on_link(port->owner, true);
}

void port_open(port_t *port)
{
    event_after(&port->change, chance_between(1, 4 * weather.latency), on_connect, port);
}

static void on_end_noticed(void *subject)
{
    head_on_disconnect(((connection_t *)subject)->peer);
}

/* The manager learns of it when it next sends, which is with a pulse at the latest. */
static void connection_end(port_t *port)
{
    packet_t *packet, *next;

    LIST_FOREACH_SAFE (packet, &port->packets, link, next) {
        event_clear(&packet->arrival);
        free(packet);
    }
    LIST_INIT(&port->packets);
    if (!port->peer)
        return;

    connection_t *connection = connections.at[port->peer - 1];

    connection->port = NULL;
    event_set(&connection->noticed,
              MAX(agenda_now(), port->cut_until) + chance_spread(MILLISECOND, PULSE_INTERVAL),
              on_end_noticed, connection);
    port->peer = 0;
}

void port_close(port_t *port)
{
    connection_end(port);
    event_clear(&port->change);
}

static void on_down(void *subject)
{
    port_t *port = subject;

    trace("%s has lost its connection", port->name);
    connection_end(port);
    port_open(port);
    port->on_link(port->owner, false);
}

void port_break(port_t *port)
{
    if (port->peer)
        on_down(port);
}

void port_partition(port_t *port, int64_t how_long)
{
    port->cut_until = MAX(port->cut_until, agenda_now() + how_long);
    if (port->peer && how_long > SILENCE_LIMIT && !port->change.serial)
        event_after(&port->change, SILENCE_LIMIT, on_down, port);
}

void network_on_manager_down(int64_t noticed_after)
{
    for (size_t i = 0; i < connections.count; i++) {
        port_t *port = connections.at[i]->port;

        if (port) {
            connection_end(port);
            event_after(&port->change, noticed_after, on_down, port);
        }
        event_clear(&connections.at[i]->noticed);
    }
}

static void on_arrival(void *subject)
{
    packet_t *packet = subject;
    port_t *port = packet->port;
    arena_t arena = {0};

    LIST_REMOVE(packet, link);
    if (packet->inbound) {
        head_on_bytes(&(sender_t){port->peer, port->key, port->name}, packet->bytes, packet->size);
    } else {
        const Pb__Message *message = wire_decode(&arena, packet->bytes, packet->size);

        expect(message, "codec: %s cannot decode a message", port->name);
        trace_message("manager", port->name, message);
        port->on_message(port->owner, message);
    }
    arena_clear(&arena);
    free(packet);
}

static void packet_post(port_t *port, bool inbound, const bytes_t *encoded)
{
    packet_t *packet = mem_resize(NULL, sizeof *packet + encoded->count);
    int64_t at = MAX(agenda_now(), port->cut_until) +
                 chance_between(weather.latency / 2, 3 * weather.latency / 2);

    *packet = (packet_t){.port = port, .inbound = inbound, .size = encoded->count};
    memcpy(packet->bytes, encoded->at, encoded->count);
    LIST_INSERT_HEAD(&port->packets, packet, link);
    if (!(inbound && port->keeps_order) && one_in(weather.reordering))
        at += chance_spread(weather.latency, 5 * SECOND);
    else
        at = port->arrivals[inbound] = MAX(at, port->arrivals[inbound]);
    event_set(&packet->arrival, at, on_arrival, packet);
}

static void transmit(port_t *port, bool inbound, const bytes_t *encoded)
{
    if (!port || !port->peer)
        return;
    if (one_in(weather.loss)) {
        trace("a message %s %s is lost", inbound ? "from" : "to", port->name);
        return;
    }
    packet_post(port, inbound, encoded);
    if (one_in(weather.duplication))
        packet_post(port, inbound, encoded);
}

void port_send(port_t *port, const Pb__Message *message)
{
    static bytes_t encoded;

    encoded.count = 0;
    wire_encode(message, &encoded);
    transmit(port, true, &encoded);
}

void network_send(peer_t peer, const bytes_t *encoded)
{
    expect(peer, "the manager wrote to a worker that has no connection");
    expect(encoded->count <= MESSAGE_LIMIT, "codec: a message of %zu bytes", encoded->count);
    if (peer <= connections.count)
        transmit(connections.at[peer - 1]->port, false, encoded);
}

void network_clear(void)
{
    for (size_t i = 0; i < connections.count; i++) {
        event_clear(&connections.at[i]->noticed);
        free(connections.at[i]);
    }
    connections.count = 0;
}
