/* How the core's objects are ordered and found. */
#include "jobmanager/core/state/indexes.h"

#include <string.h>

static int user_order(const user_t *a, const user_t *b)
{
    return strcmp(a->row.name, b->row.name);
}

static int key_order(const known_key_t *a, const known_key_t *b)
{
    return memcmp(&a->row.key, &b->row.key, KEY_SIZE);
}

static int span_order(const span_t *a, const span_t *b)
{
    return ORDER(a->row.last, b->row.last);
}

static int waiting_order(const span_t *a, const span_t *b)
{
    return a->row.ready_at != b->row.ready_at ? ORDER(a->row.ready_at, b->row.ready_at)
                                              : span_order(a, b);
}

static int job_worker_order(const job_worker_t *a, const job_worker_t *b)
{
    return ORDER(a->worker->row.id, b->worker->row.id);
}

static int job_id_order(const job_t *a, const job_t *b)
{
    return ORDER(a->row.id, b->row.id);
}

static int job_rank_order(const job_t *a, const job_t *b)
{
    return a->row.rank != b->row.rank ? ORDER(a->row.rank, b->row.rank) : job_id_order(a, b);
}

static int group_order(const group_t *a, const group_t *b)
{
    return a->owner != b->owner ? ORDER(a->owner, b->owner) : strcmp(a->name, b->name);
}

static int kind_order(const kind_t *a, const kind_t *b)
{
    return a->row.owner != b->row.owner ? ORDER(a->row.owner, b->row.owner)
                                        : ORDER(a->row.kind, b->row.kind);
}

static int mark_order(const mark_t *a, const mark_t *b)
{
    return a->row.reader != b->row.reader ? ORDER(a->row.reader, b->row.reader)
                                          : ORDER(a->row.who, b->row.who);
}

static int child_task_order(const child_t *a, const child_t *b)
{
    return ORDER(a->task, b->task);
}

static int child_watch_order(const child_t *a, const child_t *b)
{
    return a->watched != b->watched ? ORDER(a->watched, b->watched) : child_task_order(a, b);
}

static int job_key_order(const job_t *a, const job_t *b)
{
    return a->owner != b->owner ? ORDER(a->owner, b->owner)
                                : memcmp(&a->key, &b->key, JOB_KEY_SIZE);
}

static int job_name_order(const job_t *a, const job_t *b)
{
    if (a->owner != b->owner)
        return ORDER(a->owner, b->owner);

    int names = strcmp(a->options->name, b->options->name);

    return names ? names : job_id_order(a, b);
}

static int worker_name_order(const worker_t *a, const worker_t *b)
{
    return strcmp(a->row.name, b->row.name) ?: ORDER(a->row.scope, b->row.scope);
}

static int worker_peer_order(const worker_t *a, const worker_t *b)
{
    return ORDER(a->peer, b->peer);
}

/* The library's own code, on which the linter would spend minutes. */
#ifndef __clang_analyzer__
RB_GENERATE(user_names, user, by_name, user_order)
RB_GENERATE(key_tree, known_key, entry, key_order)
RB_GENERATE(span_tree, span, in_job, span_order)
RB_GENERATE(waiting_tree, span, in_waiting, waiting_order)
RB_GENERATE(job_worker_tree, job_worker, in_job, job_worker_order)
RB_GENERATE(job_ids, job, by_id, job_id_order)
RB_GENERATE(job_ranks, job, by_rank, job_rank_order)
RB_GENERATE(unended_ranks, job, by_unended_rank, job_rank_order)
RB_GENERATE(job_keys, job, by_key, job_key_order)
RB_GENERATE(job_names, job, by_name, job_name_order)
RB_GENERATE(group_tree, group, entry, group_order)
RB_GENERATE(kind_tree, kind, entry, kind_order)
RB_GENERATE(mark_tree, mark, entry, mark_order)
RB_GENERATE(child_tasks, child, by_task, child_task_order)
RB_GENERATE(child_watches, child, by_watched, child_watch_order)
RB_GENERATE(worker_names, worker, by_name, worker_name_order)
RB_GENERATE(worker_peers, worker, by_peer, worker_peer_order)
#endif

user_t *user_find(const core_t *core, uint32_t id)
{
    return id >= 1 && id <= core->users.count ? core->users.at[id - 1] : NULL;
}

user_t *user_named(core_t *core, const char *name)
{
    return RB_FIND(user_names, &core->user_names, &(user_t){.row.name = (char *)name});
}

known_key_t *key_find(core_t *core, const curve_key_t *key)
{
    return RB_FIND(key_tree, &core->keys, &(known_key_t){.row.key = *key});
}

job_t *job_find(core_t *core, uint64_t id)
{
    job_t probe;

    probe.row.id = id;
    return RB_FIND(job_ids, &core->jobs, &probe);
}

job_t *job_keyed(core_t *core, uint32_t owner, const job_key_t *key)
{
    job_t probe = {.owner = owner, .key = *key};

    return RB_FIND(job_keys, &core->job_keys, &probe);
}

worker_t *worker_find(const core_t *core, uint32_t id)
{
    return id >= 1 && id <= core->workers.count ? core->workers.at[id - 1] : NULL;
}

worker_t *worker_named(core_t *core, const char *name, uint32_t scope)
{
    worker_t probe = {.row = {.name = (char *)name, .scope = scope}};

    return RB_FIND(worker_names, &core->worker_names, &probe);
}

worker_t *worker_at(core_t *core, peer_t peer)
{
    return RB_FIND(worker_peers, &core->worker_peers, &(worker_t){.peer = peer});
}

job_worker_t *job_worker_find(job_t *job, worker_t *worker)
{
    return RB_FIND(job_worker_tree, &job->job_workers, &(job_worker_t){.worker = worker});
}

span_t *span_from(job_t *job, uint32_t task)
{
    span_t probe;

    probe.row.last = task;
    return RB_NFIND(span_tree, &job->spans, &probe);
}

span_t *span_holding(job_t *job, uint32_t task)
{
    span_t *span = span_from(job, task);

    return span && span->row.first <= task ? span : NULL;
}

group_t *group_find(core_t *core, uint32_t owner, const char *name)
{
    return RB_FIND(group_tree, &core->groups, &((group_t){.owner = owner, .name = (char *)name}));
}

kind_t *kind_find(core_t *core, uint32_t owner, uint64_t kind)
{
    return RB_FIND(kind_tree, &core->kinds, &((kind_t){.row = {.owner = owner, .kind = kind}}));
}

mark_t *mark_find(job_t *job, bool reader, uint64_t who)
{
    mark_t probe = {.row = {.reader = reader, .who = who}};

    return RB_FIND(mark_tree, (struct mark_tree *)&job->extras->marks, &probe);
}

const override_row_t *override_from(const job_t *job, uint32_t task)
{
    size_t low = 0, high = job->extras->overrides.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (job->extras->overrides.at[middle].last < task)
            low = middle + 1;
        else
            high = middle;
    }
    return low < job->extras->overrides.count ? &job->extras->overrides.at[low] : NULL;
}

child_t *child_from(const job_t *job, uint32_t task)
{
    return RB_NFIND(child_tasks, (struct child_tasks *)&job->extras->waiting_children,
                    &(child_t){.task = task});
}
