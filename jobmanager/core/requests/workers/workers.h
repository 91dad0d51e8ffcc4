/* Requests that list and control workers. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_list_workers(core_t *core, const request_t *request);

/* The worker that a person means; NULL after a refusal that says `what` is lacking. */
worker_t *worker_for(core_t *core, const request_t *request, const char *name, const char *what);

void workers_stop(core_t *core);
void on_worker_control(core_t *core, const request_t *request);
