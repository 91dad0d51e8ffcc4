/* Tasks by their home: the worker that holds most of their large inputs, or else the results that
 * theirs will be gathered with. None of it is stored, so tasks that were ready before a restart may
 * go anywhere. */
#pragma once

#include "jobmanager/core/state/state.h"

/* The `ready_at` of a waiting span whose tasks are queued at their homes. It sorts them first. */
#define READY_AT_HOME (-1)

typedef struct {
    uint64_t job, size;
    uint32_t task, attempt;
    Pb__Stream stream;
    uint32_t holder; /* 0 if only the manager has it */
} large_input_t;

typedef struct homed_task {
    RB_ENTRY(homed_task) by_task;
    TAILQ_ENTRY(homed_task) in_home;
    struct home *queued_at; /* NULL unless it waits */
    uint32_t task, home, count;
    uint64_t unlisted; /* the bytes of inputs beyond these */
    uint64_t result;   /* its expected size, if the home is that of its siblings; else 0 */
    large_input_t inputs[];
} homed_task_t;

/* One job's tasks that wait for one worker. It goes with the last of them. */
typedef struct home {
    RB_ENTRY(home) by_worker;
    TAILQ_ENTRY(home) in_turn;
    TAILQ_HEAD(home_tasks, homed_task) tasks;
    homed_task_t *last_sibling; /* those go first, since they have nothing to fetch */
    uint32_t worker, count;
    int64_t
        gives_up_at; /* when other workers stop leaving it its tasks; 0 until one has left any */
} home_t;

typedef struct homes {
    RB_HEAD(homed_tasks, homed_task) tasks;
    RB_HEAD(home_tree, home) by_worker;
    TAILQ_HEAD(, home) turns;
    uint32_t count, queued; /* homes, and their tasks */

    VECTOR(uint32_t) only_child; /* by parent; kept only while results are large */
    uint32_t indexed;            /* the last child that is entered there */
} homes_t;

homes_t *job_homes(job_t *job); /* makes them if need be */

/* Takes it over, in place of any for the same task. */
void homed_task_add(job_t *job, homed_task_t *task);
homed_task_t *homed_task_from(const job_t *job, uint32_t task); /* that one, or else the next */
homed_task_t *homed_task_find(const job_t *job, uint32_t task);
home_t *home_find(const job_t *job, uint32_t worker);

/* Cuts tasks that begin to wait down to the first run that is alike, and queues those that have
 * homes. */
void homes_queue(core_t *core, job_t *job, span_row_t *part);
void homes_unqueue(job_t *job, range_t tasks);
void homes_forget(job_t *job, range_t tasks);
void homes_free(job_t *job);

static inline uint32_t job_queued_at_homes(const job_t *job)
{
    return job->extras->homes ? job->extras->homes->queued : 0;
}
