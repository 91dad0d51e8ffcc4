/* Changes to a task's checkpoint. The file of a save goes once no row on disk names it. */
#pragma once

#include "jobmanager/core/state/checkpoints.h"

/* A row with no latest save removes it. */
void checkpoint_record(core_t *core, job_t *job, checkpoint_row_t row);

/* Removes that save's file after the commit, unless the task's row names it. */
void save_release(core_t *core, const job_t *job, uint32_t task, const save_t *save);

void checkpoints_drop(core_t *core, job_t *job, range_t tasks);

/* Whether that attempt has saved anything. */
bool attempt_made_progress(const job_t *job, const span_row_t *lease);

/* In the batch's arena; NULL for NULL. */
Pb__Checkpoint *checkpoint_describe(core_t *core, const checkpoint_row_t *row);
