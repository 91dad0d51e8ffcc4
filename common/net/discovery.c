#include "common/net/discovery.h"

#include "common/base/clock.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SIGHTINGS_LIMIT 256
#define ASKINGS 2 /* Wi-Fi never sends a broadcast again */
#define SEEK_WAIT (200 * MILLISECOND)
#define SEEK_INTERVAL (4 * SECOND)

digest_t discovery_fingerprint(const curve_key_t *manager_key)
{
    return digest_of(manager_key, KEY_SIZE);
}

bool discovery_send(int fd, const network_t *from, struct sockaddr_in to,
                    const discovery_datagram_t *datagram)
{
    struct in_pktinfo source = {.ipi_ifindex = (int)if_nametoindex(from->interface),
                                .ipi_spec_dst = from->own};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof source)] = {0};
    struct iovec data = {(void *)datagram, sizeof *datagram};
    struct msghdr message = {.msg_name = &to,
                             .msg_namelen = sizeof to,
                             .msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    header->cmsg_level = IPPROTO_IP;
    header->cmsg_type = IP_PKTINFO;
    header->cmsg_len = CMSG_LEN(sizeof source);
    memcpy(CMSG_DATA(header), &source, sizeof source);
    return sendmsg(fd, &message, MSG_DONTWAIT) >= 0;
}

/* False if it left by no interface. */
static bool question_broadcast(int fd)
{
    struct sockaddr_in everyone = {.sin_family = AF_INET,
                                   .sin_port = htons(DISCOVERY_PORT),
                                   .sin_addr = {htonl(INADDR_BROADCAST)}};
    discovery_datagram_t question = {0};
    networks_t networks = {0};
    bool sent = false;

    memcpy(question.mark, DISCOVERY_QUESTION, DISCOVERY_MARK_SIZE);
    networks_list(&networks);
    for (size_t i = 0; i < networks.count; i++)
        if (networks.at[i].broadcasts && discovery_send(fd, &networks.at[i], everyone, &question))
            sent = true;
    free(networks.at);
    return sent;
}

static bool answer_receive(int fd, sighting_t *sighting)
{
    discovery_datagram_t *answer = &sighting->answer;
    struct sockaddr_in from = {0};
    socklen_t size = sizeof from;
    char host[INET_ADDRSTRLEN];

    if (recvfrom(fd, answer, sizeof *answer, MSG_DONTWAIT, (struct sockaddr *)&from, &size) !=
            sizeof *answer ||
        memcmp(answer->mark, DISCOVERY_ANSWER, DISCOVERY_MARK_SIZE) != 0 || answer->port == 0)
        return false;
    answer->name[sizeof answer->name - 1] = '\0';
    answer->host[sizeof answer->host - 1] = '\0';
    answer->software[sizeof answer->software - 1] = '\0';
    snprintf(sighting->address, sizeof sighting->address, "%s:%u",
             inet_ntop(AF_INET, &from.sin_addr, host, sizeof host), ntohs(answer->port));
    return true;
}

static void answers_collect(int fd, int64_t until, sightings_t *sightings)
{
    struct pollfd readable = {.fd = fd, .events = POLLIN};
    sighting_t sighting;

    for (int64_t now; (now = clock_steady()) < until && sightings->count < SIGHTINGS_LIMIT;) {
        bool fresh = poll(&readable, 1, (int)howmany(until - now, MILLISECOND)) > 0 &&
                     answer_receive(fd, &sighting);

        for (size_t i = 0; fresh && i < sightings->count; i++)
            fresh = strcmp(sightings->at[i].address, sighting.address) != 0;
        if (fresh)
            VECTOR_PUSH(*sightings, sighting);
    }
}

bool discovery_ask(int64_t wait, sightings_t *sightings, fault_t *fault)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int on = 1;

    if (fd < 0)
        return fault_set(fault, FAULT_FAILED, "cannot look for managers: %m");

    bool asked = setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &on, sizeof on) == 0;

    for (int i = 0; i < ASKINGS && (asked = asked && question_broadcast(fd)); i++)
        answers_collect(fd, clock_steady() + wait / ASKINGS, sightings);
    close(fd);
    return asked || fault_set(fault, FAULT_MANAGER,
                              "cannot look for managers: this machine is on no IPv4 network that "
                              "it may broadcast to");
}

/* Any of them by chance, so that a false answer cannot hide the true one for long. */
static const sighting_t *sighting_choose(const sightings_t *sightings, const profile_t *profile)
{
    digest_t wanted = discovery_fingerprint(&profile->manager_key);
    const sighting_t *chosen = NULL;
    uint32_t matches = 0;

    for (size_t i = 0; i < sightings->count; i++) {
        const sighting_t *one = &sightings->at[i];

        if (memcmp(&one->answer.fingerprint, &wanted, sizeof wanted) == 0 &&
            strcmp(one->address, profile->address) != 0 && randombytes_uniform(++matches) == 0)
            chosen = one;
    }
    return chosen;
}

void seeker_seek(void *seeker, profile_t *profile)
{
    seeker_t *self = seeker;
    sightings_t sightings = {0};
    fault_t ignored;

    if (self->home[0]) {
        memcpy(profile->address, self->home, sizeof self->home);
        self->home[0] = '\0';
        return;
    }
    if (profile->personal || address_is_local(profile->address) || clock_steady() < self->ask_at)
        return;
    discovery_ask(SEEK_WAIT, &sightings, &ignored);
    self->ask_at = clock_steady() + SEEK_INTERVAL;

    const sighting_t *found = sighting_choose(&sightings, profile);

    if (found) {
        memcpy(self->home, profile->address, sizeof self->home);
        memcpy(profile->address, found->address, sizeof found->address);
    }
    free(sightings.at);
}

bool seeker_settle(seeker_t *self, const profile_t *profile, const char *path)
{
    profile_t saved;
    fault_t ignored;

    self->ask_at = 0;
    if (!self->home[0])
        return false;
    self->home[0] = '\0';
    if (path && profile_read(path, &saved, &ignored) && address_is_numeric(saved.address) &&
        memcmp(&saved.manager_key, &profile->manager_key, KEY_SIZE) == 0) {
        memcpy(saved.address, profile->address, sizeof saved.address);
        profile_write(path, &saved, &ignored);
    }
    return true;
}
