/* The consumers of a task's result: its children, and the tasks of later jobs that get it. */
#pragma once

#include "jobmanager/core/state/held.h"

typedef struct {
    job_t *job;
    ranges_t tasks;
    bool whole; /* they wait for it as a job */
} consumers_t;

typedef VECTOR(consumers_t) consumers_list_t; /* by job id */

typedef enum {
    CONSUMERS_DIRECT,
    CONSUMERS_NEEDING,    /* direct ones, less those that go on without a task that has failed */
    CONSUMERS_TRANSITIVE, /* and the consumers of those that have a result, and so on */
} consumers_reach_t;

consumers_list_t consumers_find(core_t *core, job_t *job, const ranges_t *tasks,
                                consumers_reach_t reach);
void consumers_free(consumers_list_t *list);

bool task_has_consumers(core_t *core, const job_t *job, uint32_t task);

/* These two are to free(). */
ranges_t tasks_succeeded(job_t *job, const ranges_t *among);

/* Those of its tasks with a result at a worker that have a consumer which has not succeeded. */
ranges_t tasks_in_use(core_t *core, job_t *job);
