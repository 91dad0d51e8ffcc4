/* Held results that someone waits for, or that are lost. Each of these may free the held_t. */
#pragma once

#include "jobmanager/core/state/held.h"

/* It has to come through the manager. One that no worker has is made again, and the tasks that
 * wait for it on `asker`, which may be NULL, are taken back. */
void held_hurry(core_t *core, held_t *held, const worker_t *asker);

/* Its holder lacks the file, or has it damaged. */
void held_on_missing(core_t *core, held_t *held);

/* The same, for whoever has that key, or for no worker if it is NULL. */
void held_hurry_for_key(core_t *core, held_t *held, const curve_key_t *key);

void held_on_worker_gone(core_t *core, worker_t *worker);

/* A worker with that key asks what these tasks have made. True if it cannot be told yet: its tasks
 * that need one which has no result now are then taken back. */
bool held_results_lack(core_t *core, job_t *job, const ranges_t *tasks, const curve_key_t *key);

/* Whether the manager has all that the run's first task made; if not, that is hurried. Cuts the
 * run to the tasks that are alike. */
bool held_run_is_copied(core_t *core, job_t *job, range_t *run);
