/* Starts tasks together. */
#pragma once

#include "jobmanager/core/state/state.h"

/* Whether it keeps every free slot from later jobs, until its tasks can start together. */
bool job_keeps_all(core_t *core, job_t *job);

/* How many of its tasks the slots that are free now would take. */
uint32_t together_room(core_t *core, job_t *job);

bool together_start(core_t *core, job_t *job);
