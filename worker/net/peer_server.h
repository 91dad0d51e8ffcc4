/* Serves other workers the pieces of what is in the cache or on its way there, as far as the
 * manager has allowed. A Get of a piece that has yet to come is answered when it has. */
#pragma once

#include "worker/net/download.h"

typedef struct peer_server peer_server_t;

typedef struct {
    loop_t *loop;
    const key_pair_t *keys;
    const char *cache; /* its folder */
    downloads_t *downloads;
    bulk_t *manager; /* whose background transfers give way */
} peer_server_settings_t;

peer_server_t *peer_server_new(const peer_server_settings_t *settings);
void peer_server_destroy(peer_server_t **self);

/* Listens at the address by which the link reaches the manager, and at no other. With port 0 it
 * takes any. Gives the port, or 0 if it cannot listen. */
uint16_t peer_server_listen(peer_server_t *self, const link_t *link, uint16_t port);

void peer_server_on_serve(peer_server_t *self, const Pb__Message *message);
