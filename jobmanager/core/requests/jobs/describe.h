/* Requests that ask about jobs. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_describe(core_t *core, const request_t *request);
void on_list_jobs(core_t *core, const request_t *request);
void on_estimate(core_t *core, const request_t *request);
