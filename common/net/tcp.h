/* What the kernel knows of a connection that libzmq holds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TCP_HOST_SIZE 72

/* The steady time at which its last bytes came, which shows a long message on its way. 0 if it is
 * not a TCP connection. */
int64_t tcp_received_at(int fd);

/* The address of this end, in brackets for IPv6. False if it is not a TCP connection. */
bool tcp_local_host(int fd, char host[TCP_HOST_SIZE]);
