#include "common/net/wake_on_lan.h"

#include "common/base/fs.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <string.h>

#define DISCARD_PORT 9
#define REPEATS 16
#define INTERFACES_LIMIT 8

static const struct sockaddr_ll *hardware_of(const struct ifaddrs *all, const char *name)
{
    for (; all; all = all->ifa_next)
        if (all->ifa_addr && all->ifa_addr->sa_family == AF_PACKET && !strcmp(all->ifa_name, name))
            return (const struct sockaddr_ll *)all->ifa_addr;
    return NULL;
}

void wake_list_interfaces(arena_t *arena, Pb__Power *power)
{
    struct ifaddrs *all = NULL;

    power->interfaces = arena_alloc(arena, INTERFACES_LIMIT * sizeof(Pb__Interface *));
    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one && power->n_interfaces < INTERFACES_LIMIT;
         one = one->ifa_next) {
        const struct sockaddr_ll *hardware = hardware_of(all, one->ifa_name);

        if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET || !hardware ||
            hardware->sll_halen != ETH_ALEN || (~one->ifa_flags & (IFF_BROADCAST | IFF_RUNNING)))
            continue;

        Pb__Interface *interface = WIRE_NEW(arena, interface);

        interface->mac =
            (ProtobufCBinaryData){ETH_ALEN, arena_copy(arena, hardware->sll_addr, ETH_ALEN)};
        interface->address = ntohl(((struct sockaddr_in *)one->ifa_addr)->sin_addr.s_addr);
        interface->mask = ntohl(((struct sockaddr_in *)one->ifa_netmask)->sin_addr.s_addr);
        power->interfaces[power->n_interfaces++] = interface;
    }
    freeifaddrs(all);
}

void wake_send(const Pb__Interface *target)
{
    struct sockaddr_in to = {.sin_family = AF_INET,
                             .sin_port = htons(DISCARD_PORT),
                             .sin_addr = {htonl(target->address | ~target->mask)}};
    uint8_t packet[1 + REPEATS][ETH_ALEN];

    if (target->mac.len != ETH_ALEN)
        return;
    memset(packet[0], 0xff, ETH_ALEN);
    for (int i = 1; i <= REPEATS; i++)
        memcpy(packet[i], target->mac.data, ETH_ALEN);

    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &(int){1}, sizeof(int)) == 0)
        sendto(fd, packet, sizeof packet, MSG_DONTROUTE, (struct sockaddr *)&to, sizeof to);
    fs_close_quietly(fd);
}
