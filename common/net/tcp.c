#include "common/net/tcp.h"

#include "common/base/clock.h"
#include "common/base/limits.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>

int64_t tcp_received_at(int fd)
{
    struct tcp_info info;
    socklen_t size = sizeof info;

    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
        return 0;
    return clock_steady() - (int64_t)info.tcpi_last_data_recv * MILLISECOND;
}

bool tcp_local_host(int fd, char host[TCP_HOST_SIZE])
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char text[TCP_HOST_SIZE - 2];

    if (getsockname(fd, (struct sockaddr *)&address, &size) != 0 || address.ss_family == AF_UNIX ||
        getnameinfo((struct sockaddr *)&address, size, text, sizeof text, NULL, 0,
                    NI_NUMERICHOST) != 0)
        return false;
    snprintf(host, TCP_HOST_SIZE, address.ss_family == AF_INET6 ? "[%s]" : "%s", text);
    return true;
}
