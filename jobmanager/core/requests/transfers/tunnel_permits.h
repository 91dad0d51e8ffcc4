/* Who may reach a running task, and on which worker it is. Others pass the messages on. */
#pragma once

#include "jobmanager/core/state/inputs.h"

/* NULL if the message may be passed on, else the refusal. `route` is what is known of its tunnel,
 * or all zeroes for a new one. */
const Pb__Message *tunnel_permit(core_t *core, const sender_t *from, const Pb__Message *message,
                                 tunnel_route_t *route);
