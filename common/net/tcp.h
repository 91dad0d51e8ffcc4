/* What the kernel knows of a connection that libzmq holds. */
#pragma once

#include <stdint.h>

/* The steady time at which its last bytes came, which shows a long message on its way. 0 if it is
 * not a TCP connection. */
int64_t tcp_received_at(int fd);
