/* Spreads short tasks evenly when their large results are going to be gathered. */
#pragma once

#include "jobmanager/core/state/state.h"

bool job_spreads(core_t *core, const job_t *job);

/* How many of those `waiting` tasks this worker may take. If none for now, sets `until`. */
uint32_t spread_room(core_t *core, job_t *job, worker_t *worker, uint32_t waiting, int64_t *until);
