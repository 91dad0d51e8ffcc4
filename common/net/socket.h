/* Small steps with libzmq that both ends of a connection take. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <zmq.h>

static inline bool socket_option_set(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

/* Readable when the socket may have changed; -1 on failure. */
static inline int socket_fd(void *socket)
{
    int fd;
    size_t size = sizeof fd;

    return zmq_getsockopt(socket, ZMQ_FD, &fd, &size) == 0 ? fd : -1;
}

/* Once its sockets are closed. Takes NULL. */
static inline void socket_context_end(void *context)
{
    while (context && zmq_ctx_term(context) != 0 && errno == EINTR)
        continue;
}
