/* Messages that leave before their commit. That is safe for a task whose client and worker both
 * keep it until the commit, and say it again after a crash: see claims.h. */
#pragma once

#include "jobmanager/core/state/state.h"

/* Whether the job's client is alive, and a lease of it needs no more than a Hello can tell. */
bool job_may_go_early(const job_t *job);

/* Each completes the newest outgoing message from memory and sends it early, or is false and leaves
 * it to the store. `told_in` is the worker's from before that message. */
bool early_assign(core_t *core, job_t *job, worker_t *worker, uint64_t told_in,
                  outgoing_t *outgoing);
bool early_page(core_t *core, job_t *job, const ranges_t *tasks, outgoing_t *outgoing);

/* Whether a crash could still make the manager forget that the task has started. */
bool lease_is_uncommitted(core_t *core, const job_t *job, uint32_t task);
