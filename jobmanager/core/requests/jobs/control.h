/* Requests that change a job or the queue. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_control(core_t *core, const request_t *request);
void on_queue_control(core_t *core, const request_t *request);
