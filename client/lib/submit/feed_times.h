/* When this process sent the latest tasks of open jobs. A file that a program wrote between two
 * calls to an Executor was there before the second, however old their job is. */
#pragma once

#include "client/lib/connection/cluster.h"

/* The tasks from `first` on are being sent now. */
void feed_times_note(const jm_t *jm, jm_job_t job, uint32_t first);

/* By clock_wall; 0 if it is not known. */
int64_t feed_times_find(const jm_t *jm, jm_job_t job, uint32_t task);
