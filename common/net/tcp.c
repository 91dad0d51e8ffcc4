#include "common/net/tcp.h"

#include "common/base/clock.h"
#include "common/base/limits.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

int64_t tcp_received_at(int fd)
{
    struct tcp_info info;
    socklen_t size = sizeof info;

    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
        return 0;
    return clock_steady() - (int64_t)info.tcpi_last_data_recv * MILLISECOND;
}
