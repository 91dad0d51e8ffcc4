/* Locate: what workers say of their fetches. */
#pragma once

#include "jobmanager/core/requests/request.h"

void on_locate(core_t *core, const request_t *request);
