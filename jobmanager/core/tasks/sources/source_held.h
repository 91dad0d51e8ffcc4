/* A result that a worker holds spreads from there, and comes through the manager only if it must.
 */
#pragma once

#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/sources.h"

/* NULL for a file that is simply on the manager. */
held_t *file_held(core_t *core, const file_name_t *name);

/* Makes the holder a source of the fetch's file, and forgets copies of an earlier run's bytes. */
void holder_offer(core_t *core, const held_t *held, copy_t *fetch);
