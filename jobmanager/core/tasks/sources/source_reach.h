/* Which worker may be offered to which as a source. Failures are remembered for a while, so that a
 * firewall costs one timeout and not one for each file. */
#pragma once

#include "jobmanager/core/state/sources.h"

void reach_on_hello(core_t *core, const worker_t *worker, const Pb__Hello *hello);
bool reach_allows(const core_t *core, const node_t *fetcher, const node_t *source);
void reach_on_failure(core_t *core, node_t *fetcher, node_t *source,
                      Pb__SourceFailure__Cause cause);
void reach_on_success(node_t *fetcher, node_t *source);

/* What a user's own worker says of another counts only for itself, or one user could slow all. */
static inline bool node_may_blame(const node_t *accuser, const node_t *accused)
{
    return accused->worker && (!accuser->worker->row.scope ||
                               accuser->worker->row.scope == accused->worker->row.scope);
}

void reach_describe(core_t *core, const worker_t *worker, Pb__WorkerInfo *info);
