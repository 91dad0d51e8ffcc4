/* A client's end of one tunnel. */
#pragma once

#include "client/lib/connection/cluster.h"
#include "client/lib/jm_tunnel.h"
#include "common/net/tunnel.h"

typedef struct {
    tunnel_t tunnel;
    Pb__TunnelOpen open;
    int64_t pause; /* before the opening is said again */
    bool is_ready;
    int blocked_sink;
    error_state_t failure;
} client_end_t;

client_end_t *client_end_new(const jm_tunnel_t *to, const Pb__TunnelOpen *open);
void client_end_destroy(client_end_t **self);

/* One of the tunnel's own, or a refusal of one. */
void client_end_on_message(client_end_t *self, const Pb__Message *message);

/* Writes and sends what it can. Gives the steady time for the next call. */
int64_t client_end_advance(client_end_t *self, tunnel_sender_t *send, void *context);

bool client_end_is_over(const client_end_t *self);
