/* The checkpoints of tasks that have not succeeded. */
#pragma once

#include "jobmanager/core/state/state.h"

typedef struct checkpoint {
    checkpoint_row_t row;
    RB_ENTRY(checkpoint) entry;
} checkpoint_t;

/* That task's, or else a later one's; NULL if there is none. */
const checkpoint_row_t *checkpoint_from(const job_t *job, uint32_t task);
const checkpoint_row_t *checkpoint_find(const job_t *job, uint32_t task);

void checkpoint_apply(job_t *job, const checkpoint_row_t *row);
void checkpoints_free(job_t *job);
