/* How the core's objects are found. */
#pragma once

#include "jobmanager/core/state/state.h"

RB_PROTOTYPE(user_names, user, by_name, )
RB_PROTOTYPE(key_tree, known_key, entry, )
RB_PROTOTYPE(span_tree, span, in_job, )
RB_PROTOTYPE(waiting_tree, span, in_waiting, )
RB_PROTOTYPE(job_worker_tree, job_worker, in_job, )
RB_PROTOTYPE(job_ids, job, by_id, )
RB_PROTOTYPE(job_ranks, job, by_rank, )
RB_PROTOTYPE(unended_ranks, job, by_unended_rank, )
RB_PROTOTYPE(job_keys, job, by_key, )
RB_PROTOTYPE(job_names, job, by_name, )
RB_PROTOTYPE(group_tree, group, entry, )
RB_PROTOTYPE(kind_tree, kind, entry, )
RB_PROTOTYPE(mark_tree, mark, entry, )
RB_PROTOTYPE(child_tasks, child, by_task, )
RB_PROTOTYPE(child_watches, child, by_watched, )
RB_PROTOTYPE(worker_names, worker, by_name, )
RB_PROTOTYPE(worker_peers, worker, by_peer, )

user_t *user_find(const core_t *core, uint32_t id);
user_t *user_named(core_t *core, const char *name);
known_key_t *key_find(core_t *core, const curve_key_t *key);
job_t *job_find(core_t *core, uint64_t id);
job_t *job_keyed(core_t *core, uint32_t owner, const job_key_t *key);
worker_t *worker_find(const core_t *core, uint32_t id);
worker_t *worker_named(core_t *core, const char *name, uint32_t scope);
worker_t *worker_at(core_t *core, peer_t peer);
job_worker_t *job_worker_find(job_t *job, worker_t *worker);
span_t *span_from(job_t *job, uint32_t task); /* the one that holds it, or else the next */
span_t *span_holding(job_t *job, uint32_t task);
group_t *group_find(core_t *core, uint32_t owner, const char *name);
kind_t *kind_find(core_t *core, uint32_t owner, uint64_t kind);
mark_t *mark_find(job_t *job, bool reader, uint64_t who);
const override_row_t *override_from(const job_t *job, uint32_t task); /* holding it, or the next */
child_t *child_from(const job_t *job, uint32_t task); /* that one, or else the next */
