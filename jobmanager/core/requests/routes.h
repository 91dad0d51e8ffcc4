/* Where every message comes in. */
#pragma once

#include "jobmanager/core/requests/request.h"

int key_check(core_t *core, const curve_key_t *key);

/* NULL, with `request` filled in, if the message may be looked at further. */
const Pb__Message *request_admit(core_t *core, const sender_t *from, const Pb__Message *message,
                                 request_t *request);

/* As core_on_message. */
const Pb__Message *message_route(core_t *core, const sender_t *from, Pb__Message *message,
                                 arena_t *arena);
