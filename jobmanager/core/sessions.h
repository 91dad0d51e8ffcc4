/* Workers' conversations with the manager. */
#pragma once

#include "jobmanager/core/requests.h"

void adoption_run(core_t *core, worker_t *worker, const Pb__Message *message);
const Pb__Message *session_on_report(core_t *core, const request_t *request);
void session_on_pulse(core_t *core, worker_t *worker);
void session_renew_lease(core_t *core, worker_t *worker);
void worker_leave(core_t *core, worker_t *worker, presence_t how, const char *why);
