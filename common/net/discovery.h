/* Finding managers by a UDP broadcast. Anyone can forge an answer, so it only ever suggests an
 * address: the handshake there still has to prove the manager's key. */
#pragma once

#include "common/base/limits.h"
#include "common/config/profile.h"
#include "common/files/digest.h"
#include "common/net/address.h"

#define DISCOVERY_PORT DEFAULT_PORT
#define DISCOVERY_QUESTION "jm?1"
#define DISCOVERY_ANSWER "jm!1"
#define DISCOVERY_MARK_SIZE 4

/* A question is its mark and then zeroes, and as long as an answer: nobody gains by having answers
 * sent to a third party. Numbers are in network order, and texts end with NUL. */
typedef struct {
    char mark[DISCOVERY_MARK_SIZE];
    uint16_t port, protocol;
    digest_t fingerprint;
    char name[256], host[72], software[16];
} discovery_datagram_t;

digest_t discovery_fingerprint(const curve_key_t *manager_key);

/* Sends from that network's address and by its interface. */
bool discovery_send(int fd, const network_t *from, struct sockaddr_in to,
                    const discovery_datagram_t *datagram);

typedef struct {
    discovery_datagram_t answer;
    char address[sizeof "255.255.255.255:65535"];
} sighting_t;

typedef VECTOR(sighting_t) sightings_t;

/* Asks on every interface, and adds the answers that come within that time. */
bool discovery_ask(int64_t wait, sightings_t *sightings, fault_t *fault);

/* One link's search for a manager that is not at its address. Starts as all zeroes. */
typedef struct {
    char home[sizeof((profile_t){0}).address]; /* while another address is tried; else "" */
    int64_t ask_at;
} seeker_t;

/* A link_finder_t, whose context is a seeker. Takes a fifth of a second every few seconds, and
 * never asks for a manager that can only be on this machine. */
void seeker_seek(void *seeker, profile_t *profile);

/* The link is up. True if that is at a new address, which then replaces a numeric one in the
 * profile at `path`, if there is one. A host name is left for DNS to mend. */
bool seeker_settle(seeker_t *self, const profile_t *profile, const char *path);
