/* Puts into words how far workers have come with the files that a job's tasks wait for. */
#pragma once

#include "jobmanager/core/state/state.h"

/* Of the fetches that have lasted at least that long; NULL if there are none. */
char *explain_fetches(core_t *core, job_t *job, int64_t lasted);
