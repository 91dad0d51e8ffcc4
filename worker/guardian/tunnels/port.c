/* A connection to a port of this machine, which the task's account makes so that a firewall's
 * rules for that account apply. */
#include "worker/guardian/tunnels/tunnels.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int connect_to(const void *address, socklen_t size)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    return fd >= 0 && connect(fd, address, size) == 0 ? fd : -1;
}

/* A server that listens on "localhost" may have taken either address. */
static int loopback_connect(uint16_t port)
{
    struct sockaddr_in four = {AF_INET, htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {AF_INET6, htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int fd = connect_to(&four, sizeof four), cause = errno;

    if (fd < 0)
        fd = connect_to(&six, sizeof six);
    errno = cause;
    return fd;
}

void tunnel_port_connect(const account_t *account, tunnel_request_t *request)
{
    uint16_t port = (uint16_t)request->open->port;
    int on = 1;

    request->frames.fd = dup2(request->frames.fd, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);

    int fd = account_become(account) ? loopback_connect(port) : -1;

    if (fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0)
        tunnel_request_accept(request, fd);
    else
        tunnel_request_answer(
            request, EXIT_FAILURE,
            arena_format(&request->arena, "cannot reach port %u on the task's machine: %m", port));
    _exit(EXIT_SUCCESS);
}
