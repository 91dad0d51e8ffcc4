/* Has the store read out the small jobs that are next in line, so that a slot which comes free need
 * not wait for the store. What comes back was on disk, ready to run, and is dropped if the job
 * stops being ready. */
#pragma once

#include "jobmanager/core/state/state.h"

void read_ahead_ask(core_t *core);

/* For a message of a committed batch that was for no peer. */
void read_ahead_take(core_t *core, const outgoing_t *outgoing, uint64_t batch);
