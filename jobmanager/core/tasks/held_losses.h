/* Held results that someone waits for, or that are lost. Each of these may free the held_t. */
#pragma once

#include "jobmanager/core/state/held.h"

/* It has to come through the manager. One that no worker has is made again, and the tasks that
 * wait for it on `asker`, which may be NULL, are taken back. */
void held_hurry(core_t *core, held_t *held, const worker_t *asker);

/* Its holder lacks the file, or has it damaged. */
void held_on_missing(core_t *core, held_t *held);
