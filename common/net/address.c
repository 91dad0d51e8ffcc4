#include "common/net/address.h"

#include <ifaddrs.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

address_host_t address_host(const char *address)
{
    const char *colon = strrchr(address, ':');
    int length = (int)(colon ? (size_t)(colon - address) : strlen(address));
    int bracket = address[0] == '[' && length >= 2;
    address_host_t host;

    snprintf(host.text, sizeof host.text, "%.*s", length - 2 * bracket, address + bracket);
    return host;
}

/* An IPv4 number comes out in its mapped form. */
static bool host_number(const char *address, struct in6_addr *number)
{
    struct addrinfo hints = {.ai_family = AF_INET6, .ai_flags = AI_NUMERICHOST | AI_V4MAPPED};
    struct addrinfo *found;

    if (getaddrinfo(address_host(address).text, NULL, &hints, &found) != 0)
        return false;
    *number = ((const struct sockaddr_in6 *)found->ai_addr)->sin6_addr;
    freeaddrinfo(found);
    return true;
}

bool address_has_host(const char *address, const char *host)
{
    return strcasecmp(address_host(address).text, host) == 0;
}

bool address_is_numeric(const char *address)
{
    struct in6_addr number;

    return host_number(address, &number);
}

bool address_is_loopback(const char *address)
{
    struct in6_addr number;

    if (!host_number(address, &number))
        return strcasestr(address_host(address).text, "localhost") != NULL;
    return IN6_IS_ADDR_LOOPBACK(&number) ||
           (IN6_IS_ADDR_V4MAPPED(&number) && number.s6_addr[12] == IN_LOOPBACKNET);
}

bool address_is_wildcard(const char *address)
{
    return address_has_host(address, "*") || address_has_host(address, "0.0.0.0") ||
           address_has_host(address, "::");
}

bool address_is_local(const char *address)
{
    char own[HOST_NAME_MAX + 1] = "";

    gethostname(own, HOST_NAME_MAX);
    return address[0] == '/' || address_is_loopback(address) || address_is_wildcard(address) ||
           address_has_host(address, own);
}

void networks_list(networks_t *networks)
{
    struct ifaddrs *all = NULL;

    networks->count = 0;
    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET ||
            (one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
            continue;

        network_t network = {
            .own = ((const struct sockaddr_in *)one->ifa_addr)->sin_addr,
            .mask = ((const struct sockaddr_in *)one->ifa_netmask)->sin_addr,
            .broadcasts = one->ifa_flags & IFF_BROADCAST,
        };

        snprintf(network.interface, sizeof network.interface, "%s", one->ifa_name);
        VECTOR_PUSH(*networks, network);
    }
    freeifaddrs(all);
}
