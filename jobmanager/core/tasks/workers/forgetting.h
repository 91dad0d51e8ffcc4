/* A forgotten worker is listed nowhere until it comes back. Its row stays, since results name it.
 */
#pragma once

#include "jobmanager/core/state/state.h"

void worker_forget(core_t *core, worker_t *worker);

/* Sees to it that this one, which has just left, is forgotten in time. */
void forgetting_expect(core_t *core, const worker_t *worker);

/* After a start or a change of settings. */
void forgetting_review_soon(core_t *core);
