/* Requests that read a job's results and items. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_read_results(core_t *core, const request_t *request);
void on_read_items(core_t *core, const request_t *request);
void on_read_attempts(core_t *core, const request_t *request);
