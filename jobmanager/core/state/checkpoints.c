#include "jobmanager/core/state/checkpoints.h"

#include <stdlib.h>

static int task_order(const checkpoint_t *one, const checkpoint_t *other)
{
    return ORDER(one->row.task, other->row.task);
}

RB_GENERATE_INTERNAL(checkpoint_tree, checkpoint, entry, task_order, __attribute__((unused)) static)

static struct checkpoint_tree *tree_of(const job_t *job)
{
    return &job->own_extras->checkpoints;
}

const checkpoint_row_t *checkpoint_from(const job_t *job, uint32_t task)
{
    checkpoint_t *found =
        RB_NFIND(checkpoint_tree, tree_of(job), &(checkpoint_t){.row.task = task});

    return found ? &found->row : NULL;
}

const checkpoint_row_t *checkpoint_find(const job_t *job, uint32_t task)
{
    const checkpoint_row_t *row = checkpoint_from(job, task);

    return row && row->task == task ? row : NULL;
}

void checkpoint_apply(job_t *job, const checkpoint_row_t *row)
{
    checkpoint_t fresh = {.row = *row}, *known = RB_FIND(checkpoint_tree, tree_of(job), &fresh);

    if (known)
        free(RB_REMOVE(checkpoint_tree, tree_of(job), known));
    if (!row->latest.attempt)
        return;
    RB_INSERT(checkpoint_tree, tree_of(job), mem_copy(&fresh, sizeof fresh));
    job->own_extras->save_size = row->latest.size;
}

void checkpoints_free(job_t *job)
{
    checkpoint_t *checkpoint, *next;

    RB_FOREACH_SAFE (checkpoint, checkpoint_tree, tree_of(job), next)
        free(RB_REMOVE(checkpoint_tree, tree_of(job), checkpoint));
}
