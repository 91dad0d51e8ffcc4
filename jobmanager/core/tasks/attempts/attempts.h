/* How a leased task comes back. */
#pragma once

#include "jobmanager/core/state/state.h"

void attempts_on_outcomes(core_t *core, worker_t *worker, const Pb__Outcomes *outcomes,
                          const Pb__Report *report);
void attempts_on_returned(core_t *core, worker_t *worker, const Pb__Holding *returned);
void attempts_lose(core_t *core, worker_t *worker, bool may_have_started, const char *why);
