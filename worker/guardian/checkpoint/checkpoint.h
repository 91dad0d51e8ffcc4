/* A running task's checkpoint, in its guardian: puts the last save in place, watches the files, and
 * saves them when they are whole. All but checkpoint_begin do nothing for NULL. */
#pragma once

#include "common/task/manifest.h"
#include "worker/guardian/guardian.h"

/* Once the task's other files are in place, and by the latest GUARDIAN_RESUMES. It sets
 * `guardian->checkpoint`, unless the job has none, and may wait for the cache. */
bool checkpoint_begin(guardian_t *guardian, const task_name_t *task, fault_t *fault);

/* Does what is due, and returns when to call it again. */
int64_t checkpoint_tick(checkpoint_t *self, int64_t now, bool suspended);

/* When to stop the task, so that its last save is sent before the worker closes. */
int64_t checkpoint_stop_time(const checkpoint_t *self, int64_t grace);

void checkpoint_on_stored(checkpoint_t *self, const guardian_stored_t *stored);

/* The task is to be stopped, with that grace period: from now on each whole set is saved. */
void checkpoint_hurry(checkpoint_t *self, int64_t grace);

/* Whether the files are whole and saved. The task is then left stopped, for its signal. */
bool checkpoint_secure(checkpoint_t *self);

/* Some process of the task may have ended, or will end, in the middle of writing. */
void checkpoint_distrust(checkpoint_t *self);

/* Nobody wants any more of this attempt. */
void checkpoint_abandon(checkpoint_t *self);

/* When the task is over, and before its results are taken. Returns whether workerd has been given
 * a save that the manager may not have yet. */
bool checkpoint_end(guardian_t *guardian, Pb__Reason reason);
