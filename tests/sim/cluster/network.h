/* Connections between the manager and its peers. Messages travel encoded, and each belongs to one
 * connection and dies with it. */
#pragma once

#include "jobmanager/core/core.h"
#include "tests/sim/cluster/agenda.h"

#include <bsd/sys/queue.h>

/* Each fault strikes one message in so many; 0 is never. */
typedef struct {
    int64_t latency;
    unsigned loss, duplication, reordering;
} weather_t;

extern weather_t weather;

/* A peer's end. It connects by itself while it is open. */
typedef struct port {
    char name[24];
    curve_key_t key;
    bool keeps_order; /* of what it sends */
    void (*on_link)(void *owner, bool up);
    void (*on_message)(void *owner, const Pb__Message *message);
    void *owner;

    peer_t peer; /* 0 without a connection */
    int64_t cut_until, arrivals[2];
    event_t change;
    LIST_HEAD(, packet) packets;
} port_t;

void port_open(port_t *port);
void port_close(port_t *port);
void port_send(port_t *port, const Pb__Message *message);

/* Ends its connection, as a reset does. */
void port_break(port_t *port);

/* Nothing gets through for so long. A short partition only delays, as TCP does. */
void port_partition(port_t *port, int64_t how_long);

/* The manager's side. */
void network_send(peer_t peer, const bytes_t *encoded);
void network_on_manager_down(int64_t noticed_after);

/* After every port is closed. */
void network_clear(void);
