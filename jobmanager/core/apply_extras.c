/* Applies the records of what most jobs never have (groups, parents, messages and overrides), and
 * of what was learnt and used. */
#include "common/task/task_inputs.h"
#include "jobmanager/core/state.h"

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

static void upstream_link(core_t *core, const job_t *job, const uint64_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        job_t *upstream = job_find(core, ids[i]);

        if (upstream)
            VECTOR_PUSH(job_extras(upstream)->dependants, job->row.id);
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

void node_free(job_t *job, node_t *node)
{
    if (node->watched)
        RB_REMOVE(node_watches, &job_extras(job)->watches, node);
    RB_REMOVE(node_tasks, &job_extras(job)->nodes, node);
    free(node);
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
    node_t *node, *next_node;
    mark_t *mark, *next_mark;

    if (job->extras == &no_extras)
        return;
    RB_FOREACH_SAFE (node, node_tasks, &job_extras(job)->nodes, next_node)
        node_free(job, node);
    RB_FOREACH_SAFE (mark, mark_tree, &job_extras(job)->marks, next_mark)
        free(RB_REMOVE(mark_tree, &job_extras(job)->marks, mark));
    if (job->group)
        group_leave(core, job);
    client_forget(job);
    free(job->extras->setbacks.at);
    free(job->extras->skipped.at);
    free(job->extras->children.at);
    free(job->extras->retry.reopened.at);
    free(job->extras->damaged_files.at);
    free(job->extras->just_ended.at);
    free(job->extras->dependants.at);
    free(job->extras->wide_items.at);
    free(job->extras->wide_inputs.at);
    free(job->extras->overrides.at);
    free(job->extras->notes.at);
    free(job->extras->speculative_attempts.at);
    free(job->own_extras);
}

void node_add(job_t *job, uint32_t task, const uint32_t *parents, uint32_t count)
{
    node_t *node = mem_zeroed(sizeof *node + count * sizeof *parents);

    node->task = task;
    node->count = count;
    memcpy(node->parents, parents, count * sizeof *parents);

    node_t *known = RB_INSERT(node_tasks, &job_extras(job)->nodes, node);

    if (known) {
        known->next = 0;
        free(node);
    }
}

/* A task that has been released needs no node. */
static void apply_parents(job_t *job, uint32_t task, const uint32_t *parents, uint32_t count)
{
    const span_t *span = span_holding(job, task);

    job->has_parents = true;
    job_extras(job)->rows++;
    ranges_add(&job_extras(job)->children, task, task);
    widths_note_inputs(job, task, count * sizeof(task_input_t));
    if (span ? span->row.state == SPAN_BLOCKED
             : ranges_contain(&job->extras->skipped, task) ||
                   ranges_contain(&job->extras->setbacks, task))
        node_add(job, task, parents, count);
}

static void apply_mark(job_t *job, const mark_row_t *row)
{
    mark_t *mark = mark_find(job, row->reader, row->who);

    if (mark) {
        mark->row = *row;
        return;
    }
    mark = mem_zeroed(sizeof *mark);
    mark->row = *row;
    RB_INSERT(mark_tree, &job_extras(job)->marks, mark);
    job_extras(job)->rows++;
}

size_t note_index_after(const job_t *job, uint32_t number)
{
    size_t low = 0, high = job->extras->notes.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (job->extras->notes.at[middle].number <= number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void apply_note(job_t *job, const note_row_t *row, bool gone)
{
    job_extras(job)->rows += gone ? -1U : 1;
    if (!gone) {
        VECTOR_PUSH(job_extras(job)->notes, *row);
        job_extras(job)->note_bytes += row->size;
        return;
    }

    size_t next = note_index_after(job, row->number);

    memmove(job->extras->notes.at + next - 1, job->extras->notes.at + next,
            (job->extras->notes.count - next) * sizeof *row);
    job_extras(job)->notes.count--;
    job_extras(job)->note_bytes -= row->size;
}

static void apply_kind(core_t *core, const kind_row_t *row)
{
    kind_t *kind = kind_find(core, row->owner, row->kind);

    if (kind) {
        kind->row = *row;
        return;
    }
    kind = mem_zeroed(sizeof *kind);
    kind->row = *row;
    RB_INSERT(kind_tree, &core->kinds, kind);
    core->kind_count++;
}

void apply_extra(core_t *core, const record_t *record)
{
    job_t *job;
    user_t *user;

    switch (record->kind) {
    case RECORD_SETBACK:
    case RECORD_SETBACKS_GONE:
        job = job_find(core, record->tasks.job);
        (record->kind == RECORD_SETBACK ? ranges_add : ranges_remove)(
            record->tasks.skipped ? &job_extras(job)->skipped : &job_extras(job)->setbacks,
            record->tasks.first, record->tasks.last);
        break;
    case RECORD_PARENTS:
        apply_parents(job_find(core, record->parents.job), record->parents.task,
                      record->parents.tasks, record->parents.count);
        break;
    case RECORD_OVERRIDE:
        job = job_find(core, record->override.job);
        VECTOR_PUSH(job_extras(job)->overrides, record->override);
        job_extras(job)->rows++;
        break;
    case RECORD_MARK:
        apply_mark(job_find(core, record->mark.job), &record->mark);
        break;
    case RECORD_NOTE:
    case RECORD_NOTE_GONE:
        apply_note(job_find(core, record->note.row.job), &record->note.row,
                   record->kind == RECORD_NOTE_GONE);
        break;
    case RECORD_USAGE:
        user = user_find(core, record->usage.user);
        user->usage = user->tally = record->usage;
        break;
    case RECORD_KIND:
        apply_kind(core, &record->learnt);
        break;
    default: /* the others change only what is on disk */
        break;
    }
}
