/* Makes and frees what most jobs never have, so that those jobs stay small. */
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/checkpoints.h"
#include "jobmanager/core/state/indexes.h"

#include <stdlib.h>
#include <string.h>

static const job_extras_t no_extras;

job_extras_t *job_extras(job_t *job)
{
    if (job->extras == &no_extras)
        job->own_extras = mem_zeroed(sizeof *job->own_extras);
    return job->own_extras;
}

static void group_join(core_t *core, job_t *job)
{
    group_t *group = group_find(core, job->owner, job->options->group);

    if (!group) {
        group = mem_zeroed(sizeof *group);
        group->owner = job->owner;
        group->name = mem_string(job->options->group);
        TAILQ_INIT(&group->members);
        RB_INSERT(group_tree, &core->groups, group);
    }
    job_extras(job);
    TAILQ_INSERT_TAIL(&group->members, job, own_extras->in_group);
    job->group = group;
}

static void group_leave(core_t *core, job_t *job)
{
    group_t *group = job->group;

    TAILQ_REMOVE(&group->members, job, own_extras->in_group);
    if (TAILQ_EMPTY(&group->members)) {
        RB_REMOVE(group_tree, &core->groups, group);
        free(group->name);
        free(group);
    }
}

/* One that replaces another has an older id than the newest. */
static void dependant_add(job_extras_t *extras, uint64_t id)
{
    size_t place = extras->dependants.count;

    VECTOR_PUSH(extras->dependants, id);
    for (; place > 0 && extras->dependants.at[place - 1] > id; place--)
        extras->dependants.at[place] = extras->dependants.at[place - 1];
    extras->dependants.at[place] = id;
}

static void upstream_link(core_t *core, const job_t *job, const uint64_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        job_t *upstream = job_find(core, ids[i]);

        if (upstream)
            dependant_add(job_extras(upstream), job->row.id);
    }
}

void job_extras_link(core_t *core, job_t *job)
{
    const Pb__JobOptions *options = job->options;

    job->extras = &no_extras;
    if (*options->group)
        group_join(core, job);
    upstream_link(core, job, options->after, options->n_after);
    upstream_link(core, job, options->after_each, options->n_after_each);
    upstream_link(core, job, options->after_end, options->n_after_end);
}

void child_free(job_t *job, child_t *child)
{
    if (child->watched)
        RB_REMOVE(child_watches, &job_extras(job)->watches, child);
    RB_REMOVE(child_tasks, &job_extras(job)->waiting_children, child);
    free(child);
}

void client_forget(job_t *job)
{
    if (job->extras->client.listed)
        LIST_REMOVE(job, own_extras->client.entry);
    free(job->extras->client.peers.at);
    job_extras(job)->client = (struct client){0};
}

void job_extras_free(core_t *core, job_t *job)
{
    child_t *child, *next_child;
    mark_t *mark, *next_mark;

    if (job->extras == &no_extras)
        return;
    RB_FOREACH_SAFE (child, child_tasks, &job_extras(job)->waiting_children, next_child)
        child_free(job, child);
    RB_FOREACH_SAFE (mark, mark_tree, &job_extras(job)->marks, next_mark)
        free(RB_REMOVE(mark_tree, &job_extras(job)->marks, mark));
    if (job->group)
        group_leave(core, job);
    checkpoints_free(job);
    client_forget(job);
    free(job->extras->failed_or_cancelled.at);
    free(job->extras->skipped.at);
    free(job->extras->children.at);
    free(job->extras->reuse.ready.at);
    free(job->extras->reuse.missed.at);
    free(job->extras->retry.reopened.at);
    free(job->extras->damaged_files.at);
    free(job->extras->just_ended.at);
    free(job->extras->dependants.at);
    free(job->extras->large_items.at);
    free(job->extras->large_inputs.at);
    free(job->extras->overrides.at);
    free(job->extras->notes.at);
    free(job->extras->lost.at);
    free(job->extras->speculative_attempts.at);
    free(job->extras->held.freed.at);
    free(job->extras->held.shown.at);
    free(job->extras->held.parents.at);
    free(job->own_extras);
}

void child_add(job_t *job, uint32_t task, const uint32_t *parents, uint32_t count)
{
    child_t *child = mem_zeroed(sizeof *child + count * sizeof *parents);

    child->task = task;
    child->count = count;
    memcpy(child->parents, parents, count * sizeof *parents);

    child_t *known = RB_INSERT(child_tasks, &job_extras(job)->waiting_children, child);

    if (known) {
        known->next = 0;
        free(child);
    }
}
