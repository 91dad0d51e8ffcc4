/* Gives a job the container image that it names, and that image's variables. */
#pragma once

#include "client/lib/connection/cluster.h"
#include "client/lib/submit/draft.h"

bool job_image_prepare(jm_t *jm, draft_t *draft);
