/* Destroying jobs by age, state or user. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_destroy_jobs(core_t *core, const request_t *request);
