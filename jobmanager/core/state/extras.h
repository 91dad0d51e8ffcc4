/* The parts of a job that most jobs never have. */
#pragma once

#include "jobmanager/core/state/state.h"

job_extras_t *job_extras(job_t *job);
void job_extras_link(core_t *core, job_t *job);
void child_free(job_t *job, child_t *child);
void client_forget(job_t *job);
void job_extras_free(core_t *core, job_t *job);
void child_add(job_t *job, uint32_t task, const uint32_t *parents, uint32_t count);
