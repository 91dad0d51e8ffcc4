/* Jobs and tasks that wait for others. */
#pragma once

#include "jobmanager/core/state/state.h"

void dependencies_on_tasks(core_t *core, job_t *job, uint32_t first, const Pb__Parents *parents);
void dependencies_on_lookup(core_t *core, const lookup_t *lookup);
void dependencies_review(core_t *core, job_t *job);
void dependants_wake(core_t *core, const job_t *job);
void dependencies_tell(core_t *core, job_t *job);
job_t *dependant_unended(core_t *core, const job_t *job);
void fed_job_release(core_t *core, const job_t *feeder);

/* Whether its tasks have all succeeded, but for some that were cancelled singly. */
bool job_finishes(const job_t *job);
