/* workerd's part in checkpoints: it tells a guardian what a task starts with, and sends the saves
 * that it makes. They wait in the cache, where a task that comes back to this worker finds them. */
#pragma once

#include "worker/executor/exec_slot.h"

/* Before the batch's one task starts, if its job checkpoints. */
void saves_introduce(exec_slot_t *slot, const worker_batch_t *batch);

/* Takes a GUARDIAN_SAVED. `source` is the task that the slot runs, or NULL. */
void saves_take(exec_slot_t *slot, const upload_source_t *source, frame_t *frame);

/* The slot's task has ended. Returns whether its last save is still on its way, as one of the
 * attempt's uploads. */
bool saves_end(exec_slot_t *slot, bool succeeded);

/* Before the slots go. */
void saves_drop_all(executor_t *executor);
