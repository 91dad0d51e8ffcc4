/* What leases take of workers, users and the cluster. */
#pragma once

#include "jobmanager/core/state/state.h"

double job_task_charge(const job_t *job); /* what one that is held adds to its user's score */
uint64_t count_in_use(const counts_t *counts, const char *name);
void counts_free(counts_t *counts);
uint64_t named_count(named_counts_t counts, const char *name, uint64_t otherwise);
void user_configure(const core_t *core, user_t *user);
void allocations_change(core_t *core, job_worker_t *job_worker, const span_row_t *lease, int sign);
