/* Wake-on-LAN, over IPv4. */
#pragma once

#include "common/base/wire.h"

/* Fills in this machine's `interfaces`. */
void wake_list_interfaces(arena_t *arena, Pb__Power *power);

/* Broadcasts the packet for that interface on its network. Nothing tells whether it arrived. */
void wake_send(const Pb__Interface *target);
