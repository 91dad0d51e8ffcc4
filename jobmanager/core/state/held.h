/* Large results that their workers hold, before or instead of their being on the manager. */
#pragma once

#include "jobmanager/core/state/state.h"

/* The VALUE or FILES stream of a task that has succeeded. Messages name it by `row.attempt`. Any
 * call into tasks/ may free it, so keep its name and not its address. */
typedef struct held {
    held_row_t row;
    job_t *job;
    RB_ENTRY(held) in_job;
    LIST_ENTRY(held) in_worker;
    TAILQ_ENTRY(held) in_uncopied;

    int64_t made_at;
    bool hurried;             /* someone waits for its copy */
    Pb__Hold__Action ordered; /* what its worker was last told */
} held_t;

/* NULL for a stream that is simply on the manager, or that does not exist. */
held_t *held_find(const job_t *job, uint32_t task, Pb__Stream stream);

/* In the order of tasks: the first of that task or a later one, and the next. NULL at the end. */
held_t *held_from(const job_t *job, uint32_t task);
held_t *held_next(const held_t *held);

/* The task's first, or NULL. */
held_t *held_of(const job_t *job, uint32_t task);

#define HELD_OF_TASK(held, job, number)                                                            \
    for (held_t * (held) = held_of(job, number); (held) && (held)->row.task == (number);           \
         (held) = held_next(held))

/* The worker that has the file under its name, connected or not; NULL if none has. */
worker_t *held_holder(const core_t *core, const held_t *held);

static inline bool held_is_copied(const held_t *held)
{
    return held->row.state == HELD_COPIED;
}

/* Nothing depends on it, so its task counts as running until it is on the manager's disk. */
static inline bool held_is_hidden(const held_t *held)
{
    return held->row.state == HELD_AT_WORKER && !held->row.depended_on && !held->row.unwanted;
}

/* One of the task's streams that the manager lacks, or NULL. */
held_t *held_uncopied(const job_t *job, uint32_t task);

static inline bool task_is_remade(const job_t *job, uint32_t task)
{
    const held_t *held = held_uncopied(job, task);

    return held && held->row.state == HELD_REMAKING;
}

static inline bool task_is_parent(const job_t *job, uint32_t task)
{
    const bytes_t *parents = &job->extras->held.parents;

    return task / 8 < parents->count && parents->at[task / 8] >> task % 8 & 1;
}

/* The others hold no result, and start only when the manager has all their inputs. */
static inline bool job_may_repeat_tasks(const job_t *job)
{
    return !job->options->at_most_once && !job_runs_together(job);
}

/* Whether its tasks may be made, even through others, from a result that can still be lost. */
bool job_keeps_lineage(const core_t *core, const job_t *job);

void held_apply(core_t *core, const record_t *record);
void held_free_all(core_t *core, job_t *job);
