/* After a crash, workers may hold tasks that were sent early and whose leases were lost. So a job
 * that may have had such tasks starts no more until every worker has said what it holds. If it is
 * one that was read ahead, no other job may pass it meanwhile.
 *
 * A worker's claim becomes a lease once the task is ready to run: its client has sent it again, and
 * its parents' results have been reported again. Until then the claim waits, and that worker gets
 * no tasks and no Ack. When the wait ends the cluster's epoch rises, and older claims are stale. */
#pragma once

#include "jobmanager/core/state/state.h"

/* When the manager starts. */
void claims_await(core_t *core, job_t *job);

/* Whether a task of it that shows as waiting may have started. */
bool job_awaits_claims(const core_t *core, const job_t *job);

/* For a worker's Hello: leases what it can of those tasks. */
void claims_adopt(core_t *core, worker_t *worker, const Pb__Holding *held, uint32_t epoch);

/* For those that it still has no lease of: cuts the run to tasks that are alike, and is true if
 * they wait. Otherwise they are stale. */
bool claims_keep(core_t *core, worker_t *worker, const Pb__Holding *held, uint32_t epoch,
                 range_t *run);

/* Has workers whose claims can now be settled say Hello again, and ends the wait when it may. */
void claims_review(core_t *core);

/* No client can send its calls again while the disk takes nothing, so that time does not count. */
void claims_on_disk_change(core_t *core);
