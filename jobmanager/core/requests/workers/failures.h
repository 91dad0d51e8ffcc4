/* Workers that cannot run. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_failure(core_t *core, const request_t *request);

/* For a Hello of another protocol version, whose worker can send no Failure. */
void failure_on_wrong_version(core_t *core, const sender_t *from, const Pb__Message *message);
