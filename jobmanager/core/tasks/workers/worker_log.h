/* What the manager keeps for an admin of a worker's own account of itself. */
#pragma once

#include "jobmanager/core/state/state.h"

void worker_log_hear(worker_t *worker, const Pb__Report *report);

/* Notes in `row` why workerd could not run, unless a later failure is known. */
void worker_row_note_failure(core_t *core, worker_row_t *row, const Pb__Failure *failure);
