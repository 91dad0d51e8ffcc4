#include "worker/net/peers.h"

#include "common/base/clock.h"
#include "common/base/limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IDLE_TIME (30 * SECOND)
#define IDLE_LIMIT 16 /* each has threads and descriptors of its own */

/* The other worker refuses this one's key until the manager's word has reached it. */
#define ADMISSION_PAUSE (2 * MILLISECOND)
#define ADMISSION_TRIES 10

typedef struct peer {
    TAILQ_ENTRY(peer) link; /* the one that was released last is first */
    peers_t *peers;
    profile_t profile;
    bulk_t *bulk;
    unsigned users, refusals;
    bool was_up, failed;
    alarm_t alarm;
} peer_connection_t;

struct peers {
    loop_t *loop;
    key_pair_t keys;
    peers_on_failure_t *on_failure;
    void *context;
    TAILQ_HEAD(, peer) all;
};

static void peer_close(peer_connection_t *peer)
{
    TAILQ_REMOVE(&peer->peers->all, peer, link);
    loop_alarm(peer->peers->loop, &peer->alarm, ALARM_OFF);
    bulk_destroy(&peer->bulk);
    free(peer);
}

static void on_alarm(void *context)
{
    peer_connection_t *peer = context;

    if (peer->failed)
        peer->peers->on_failure(peer->peers->context, peer->bulk);
    if (peer->users == 0)
        peer_close(peer);
    else if (bulk_state(peer->bulk) == LINK_UNKNOWN_KEY)
        bulk_retry_now(peer->bulk);
}

static void on_change(void *context)
{
    peer_connection_t *peer = context;
    link_state_t state = bulk_state(peer->bulk);

    if (state == LINK_UNKNOWN_KEY && peer->refusals < ADMISSION_TRIES) {
        loop_alarm(peer->peers->loop, &peer->alarm,
                   clock_steady() + (ADMISSION_PAUSE << peer->refusals++));
    } else if (state != LINK_UP && (state != LINK_CONNECTING || peer->was_up)) {
        peer->failed = true;
        loop_alarm(peer->peers->loop, &peer->alarm, 0);
    }
    peer->was_up |= state == LINK_UP;
}

static peer_connection_t *peer_open(peers_t *self, const Pb__Source *source)
{
    peer_connection_t *peer = mem_zeroed(sizeof *peer);

    peer->peers = self;
    peer->alarm = (alarm_t){.handler = on_alarm, .context = peer};
    peer->profile.keys = self->keys;
    memcpy(peer->profile.manager_key.bytes, source->key.data, KEY_SIZE);
    snprintf(peer->profile.address, sizeof peer->profile.address, "%s", source->address);
    peer->bulk = bulk_new_to_peer(self->loop, &peer->profile);
    bulk_on_change(peer->bulk, on_change, peer);
    TAILQ_INSERT_HEAD(&self->all, peer, link);
    return peer;
}

bulk_t *peers_acquire(peers_t *self, const Pb__Source *source)
{
    peer_connection_t *peer;

    if (source->key.len != KEY_SIZE || !strchr(source->address, ':'))
        return NULL;
    TAILQ_FOREACH (peer, &self->all, link)
        if (!peer->failed && strcmp(peer->profile.address, source->address) == 0 &&
            memcmp(peer->profile.manager_key.bytes, source->key.data, KEY_SIZE) == 0)
            break;
    peer = peer ?: peer_open(self, source);
    if (peer->users++ == 0)
        loop_alarm(self->loop, &peer->alarm, 0);
    return peer->bulk;
}

void peers_release(peers_t *self, const bulk_t *bulk)
{
    peer_connection_t *peer;
    unsigned idle = 0;

    TAILQ_FOREACH (peer, &self->all, link)
        if (peer->bulk == bulk)
            break;
    if (!peer || --peer->users > 0)
        return;
    TAILQ_REMOVE(&self->all, peer, link);
    TAILQ_INSERT_HEAD(&self->all, peer, link);
    loop_alarm(self->loop, &peer->alarm, peer->failed ? 0 : clock_steady() + IDLE_TIME);
    TAILQ_FOREACH (peer, &self->all, link)
        if (peer->users == 0 && ++idle > IDLE_LIMIT)
            loop_alarm(self->loop, &peer->alarm, 0);
}

peers_t *peers_new(loop_t *loop, const key_pair_t *keys, peers_on_failure_t *on_failure,
                   void *context)
{
    peers_t *self = mem_zeroed(sizeof *self);

    *self = (peers_t){loop, *keys, on_failure, .context = context};
    TAILQ_INIT(&self->all);
    return self;
}

void peers_destroy(peers_t **self)
{
    peer_connection_t *peer, *next;

    if (!*self)
        return;
    TAILQ_FOREACH_SAFE (peer, &(*self)->all, link, next)
        peer_close(peer);
    free(*self);
    *self = NULL;
}
