/* Gives a Put's bytes to a manager of this machine and account through a file in memory, which
 * holds a window of them. That spares their encryption and the socket. */
#pragma once

#include "common/net/local_key.h"

typedef struct {
    int fd; /* -1 if the bytes go in the Puts */
    curve_key_t key;
} local_send_t;

local_send_t local_send_open(const char *address);

/* Call it too when the manager has missed bytes, since it may be unable to reach the file. */
void local_send_close(local_send_t *self);

/* Moves the Put's data to the file, if it can. No other unanswered Put has that place. */
void local_send_divert(local_send_t *self, size_t place, Pb__Put *put, arena_t *arena);
