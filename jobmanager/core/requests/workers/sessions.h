/* Workers' messages. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_hello(core_t *core, const request_t *request);
void session_on_pulse(core_t *core, worker_t *worker);
const Pb__Message *session_on_report(core_t *core, const request_t *request);

/* The one user whom a worker with one of this user's keys serves, or 0 for all. */
uint32_t user_scope(const user_t *user);

bool workers_have_room(const core_t *core, uint32_t scope);
char *name_taken_text(core_t *core, const worker_t *holder);
