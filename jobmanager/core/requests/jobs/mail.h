/* Requests that send and receive messages. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_send(core_t *core, const request_t *request);
void on_receive(core_t *core, const request_t *request);
