/* Copies of the small items, results, specs and notes that are passing through, so that a message
 * can be made from them while the store is busy with a commit. Any may be missing, and none
 * outlasts a crash.
 */
#pragma once

#include "jobmanager/core/state/job.h"

/* In place of a task's number, for an entry whose item is one encoded message. */
#define RECENT_SPEC 0
#define RECENT_NOTE(number) ((1ULL << 32) + (number))

typedef struct recent_task {
    RB_ENTRY(recent_task) entry;
    TAILQ_ENTRY(recent_task) by_age; /* once it has a result */
    uint64_t job, task;
    uint32_t item_size, parent_count;
    size_t weight;
    uint64_t sent_in;   /* the batch whose commit its Assign did not wait for; or 0 */
    outcome_t *result;  /* with the time at which it ended; NULL until then */
    uint32_t parents[]; /* and then its item */
} recent_task_t;

typedef struct {
    RB_HEAD(recent_tree, recent_task) tasks;
    TAILQ_HEAD(, recent_task) results;
    size_t weight, results_weight, specs;
    bool has_news; /* since the scheduler last ran */
} recent_t;

static inline const uint8_t *recent_item(const recent_task_t *task)
{
    return (const uint8_t *)(task->parents + task->parent_count);
}

recent_task_t *recent_find(core_t *core, const job_t *job, uint64_t task);

/* Replaces that entry; NULL if there is no room. With no message, it only holds the place. */
recent_task_t *recent_message_put(core_t *core, job_t *job, uint64_t key, const void *message);

/* A copy in the open batch, or NULL. */
void *recent_message(core_t *core, const job_t *job, uint64_t key,
                     const ProtobufCMessageDescriptor *type);
void recent_message_forget(core_t *core, job_t *job, uint64_t key);

/* `parents` may be NULL. */
void recent_add(core_t *core, job_t *job, uint32_t first, const Pb__Items *items,
                const Pb__Parents *parents);

/* Keeps only a first attempt's success that is complete in itself, for a live client. */
void recent_on_outcome(core_t *core, job_t *job, uint32_t worker, const outcome_t *outcome);
void recent_forget(core_t *core, job_t *job, range_t tasks);
void recent_forget_job(core_t *core, job_t *job);
