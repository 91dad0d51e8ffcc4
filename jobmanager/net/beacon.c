#include "jobmanager/net/beacon.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/discovery.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QUESTIONS_PER_TURN 32
#define NETWORKS_LIFETIME SECOND

struct beacon {
    int fd;
    char *address;
    discovery_datagram_t answer;
    networks_t networks; /* those that the manager listens on */
    int64_t listed_at;
};

/* libzmq takes an interface's name for a host. */
static bool listens_on(const char *address, const network_t *network)
{
    char own[INET_ADDRSTRLEN];

    return address_is_wildcard(address) || address_has_host(address, network->interface) ||
           address_has_host(address, inet_ntop(AF_INET, &network->own, own, sizeof own));
}

static void networks_refresh(beacon_t *self)
{
    networks_t *networks = &self->networks;
    size_t kept = 0;

    networks_list(networks);
    for (size_t i = 0; i < networks->count; i++)
        if (listens_on(self->address, &networks->at[i]))
            networks->at[kept++] = networks->at[i];
    networks->count = kept;
    self->listed_at = clock_steady();
}

/* Only a socket on every address hears broadcasts. A host's managers all share the port. */
static bool port_open(beacon_t *self)
{
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(DISCOVERY_PORT)};
    int on = 1;

    self->fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (self->fd >= 0 && setsockopt(self->fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(self->fd, (struct sockaddr *)&any, sizeof any) == 0)
        return true;
    log_fault("'jm discover' will not find this manager: cannot use UDP port %d: %m",
              DISCOVERY_PORT);
    return false;
}

beacon_t *beacon_new(const char *address, const char *name, const curve_key_t *public_key)
{
    if (address[0] == '/')
        return NULL;

    beacon_t *self = mem_zeroed(sizeof *self);
    discovery_datagram_t *answer = &self->answer;

    self->fd = -1;
    self->address = mem_string(address);
    memcpy(answer->mark, DISCOVERY_ANSWER, DISCOVERY_MARK_SIZE);
    answer->port = htons((uint16_t)strtoul(strrchr(address, ':') + 1, NULL, 10));
    answer->protocol = htons(PROTOCOL_VERSION);
    answer->fingerprint = discovery_fingerprint(public_key);
    snprintf(answer->name, sizeof answer->name, "%s", name);
    snprintf(answer->software, sizeof answer->software, "%s", SOFTWARE_VERSION);
    gethostname(answer->host, sizeof answer->host - 1);
    networks_refresh(self);
    if (!(address_is_wildcard(address) || self->networks.count > 0) || !port_open(self))
        beacon_destroy(&self);
    return self;
}

void beacon_destroy(beacon_t **self)
{
    beacon_t *beacon = *self;

    if (!beacon)
        return;
    if (beacon->fd >= 0)
        close(beacon->fd);
    free(beacon->networks.at);
    free(beacon->address);
    free(beacon);
    *self = NULL;
}

int beacon_fd(const beacon_t *self)
{
    return self ? self->fd : -1;
}

static const network_t *network_of(const beacon_t *self, struct in_addr asker)
{
    for (size_t i = 0; i < self->networks.count; i++) {
        const network_t *network = &self->networks.at[i];

        if (((network->own.s_addr ^ asker.s_addr) & network->mask.s_addr) == 0)
            return network;
    }
    return NULL;
}

void beacon_answer(beacon_t *self)
{
    if (clock_steady() - self->listed_at > NETWORKS_LIFETIME)
        networks_refresh(self);
    for (int i = 0; i < QUESTIONS_PER_TURN; i++) {
        discovery_datagram_t question;
        struct sockaddr_in asker = {0};
        socklen_t size = sizeof asker;
        ssize_t length =
            recvfrom(self->fd, &question, sizeof question, 0, (struct sockaddr *)&asker, &size);

        if (length < 0)
            return;

        const network_t *network = network_of(self, asker.sin_addr);

        if (network && length == sizeof question &&
            memcmp(question.mark, DISCOVERY_QUESTION, DISCOVERY_MARK_SIZE) == 0)
            discovery_send(self->fd, network, asker, &self->answer);
    }
}
