/* Requests that make jobs and add tasks. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_submit(core_t *core, const request_t *request);
void on_append(core_t *core, const request_t *request);
