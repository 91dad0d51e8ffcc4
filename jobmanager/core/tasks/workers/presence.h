/* Workers' leases, and what they run. */
#pragma once

#include "jobmanager/core/state/state.h"

void running_clear(core_t *core, worker_t *worker);
void running_add(core_t *core, worker_t *worker, const Pb__RunningTask *task);
void session_close(core_t *core, worker_t *worker);
void worker_leave(core_t *core, worker_t *worker, presence_t how, const char *why);
void worker_renew_lease(core_t *core, worker_t *worker);
void worker_leases_extend(core_t *core, int64_t by);
void worker_on_disconnect(core_t *core, worker_t *worker);
bool worker_is_revoked(core_t *core, const worker_t *worker);
