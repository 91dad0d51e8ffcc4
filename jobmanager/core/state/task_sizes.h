/* How many bytes a job's tasks add to a message. */
#pragma once

#include "jobmanager/core/state/state.h"

/* Tasks are noted in rising order, and small ones count as nothing. */
void task_sizes_note_items(job_t *job, range_t tasks, uint32_t bytes);

void task_sizes_note_inputs(job_t *job, uint32_t task, uint32_t bytes);

/* Before tasks run again whose items may not have been noted since the manager started. */
void task_sizes_recover(job_t *job);

uint64_t task_sizes_bytes(const job_t *job, range_t tasks);

/* How many of `most` tasks fit in that many bytes; at least 1. */
uint32_t task_sizes_fit(const job_t *job, uint32_t first, uint32_t most, uint64_t bytes);
