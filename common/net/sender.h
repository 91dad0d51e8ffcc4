/* Who sent a message to a listener. */
#pragma once

#include "common/config/keys.h"

/* One connection; never 0. */
typedef uint64_t peer_t;

typedef struct {
    peer_t peer;
    curve_key_t key;
    const char *address;
} sender_t;
