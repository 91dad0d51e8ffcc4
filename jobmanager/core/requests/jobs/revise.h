/* Gives a job another spec, and other limits and needs. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_revise(core_t *core, const request_t *request, job_t *job);
