/* A manager's address, HOST:PORT or a socket's path, and this host's own networks. Nothing here
 * asks DNS, so nothing blocks. */
#pragma once

#include "common/base/mem.h"

#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdbool.h>

typedef struct {
    char text[NI_MAXHOST];
} address_host_t;

/* Its HOST, without the brackets of an IPv6 one. */
address_host_t address_host(const char *address);

bool address_is_loopback(const char *address);
bool address_is_wildcard(const char *address);
bool address_is_numeric(const char *address);

/* Whether it can only mean this machine. */
bool address_is_local(const char *address);

/* Whether its HOST is this text, in any letter case. */
bool address_has_host(const char *address, const char *host);

typedef struct {
    char interface[IF_NAMESIZE];
    struct in_addr own, mask;
    bool broadcasts;
} network_t;

typedef VECTOR(network_t) networks_t;

/* One for each IPv4 address of an interface that is up, loopback aside. Replaces what was there. */
void networks_list(networks_t *networks);
