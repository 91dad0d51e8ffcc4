/* Workers' messages. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_hello(core_t *core, const request_t *request);
void session_on_pulse(core_t *core, worker_t *worker);
const Pb__Message *session_on_report(core_t *core, const request_t *request);
