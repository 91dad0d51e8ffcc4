/* Messages that leave before their commit. That is safe for what is said again after a crash: a
 * call by its client, a lease and a result by their worker (claims.h), and a note by its sender. */
#pragma once

#include "jobmanager/core/state/state.h"

/* A larger job is soon timed, and its tasks are then prefetched if they are short. */
#define READ_AHEAD_TASKS 16

/* The two kinds of job whose Assigns may: one with a live client, and a small one that is on disk.
 */
bool job_may_go_early(const job_t *job);
bool job_may_be_read_ahead(const job_t *job);

/* Each completes the newest outgoing message from memory and sends it early, or is false and leaves
 * it to the store. */
bool early_assign(core_t *core, job_worker_t *job_worker, outgoing_t *outgoing);
bool early_page(core_t *core, job_t *job, const ranges_t *tasks, outgoing_t *outgoing);
bool early_mail(core_t *core, job_t *job, outgoing_t *outgoing);

/* Whether a crash could still make the manager forget that the task has started. */
bool lease_is_uncommitted(core_t *core, const job_t *job, uint32_t task);
