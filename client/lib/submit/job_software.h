/* Gives a job the software that it is to run with. */
#pragma once

#include "client/lib/connection/cluster.h"
#include "client/lib/submit/draft.h"

#define ENVIRONMENT_NONE "none"

/* Once the draft's mode is chosen, and before its files are gathered: a program that travels as
 * software is named by its absolute path, and so is not attached. */
bool job_software_prepare(jm_t *jm, draft_t *draft);
