/* The users of a task's result: its children, and the tasks of later jobs that get it. */
#pragma once

#include "jobmanager/core/state/held.h"

typedef struct {
    job_t *job;
    ranges_t tasks;
    bool whole; /* they wait for it as a job */
} users_t;

typedef VECTOR(users_t) users_list_t; /* by job id */

typedef enum {
    USERS_DIRECT,
    USERS_NEEDING,    /* direct ones, less those that go on without a task that has failed */
    USERS_TRANSITIVE, /* and the users of those that have a result, and so on */
} users_reach_t;

users_list_t users_find(core_t *core, job_t *job, const ranges_t *tasks, users_reach_t reach);
void users_free(users_list_t *list);

bool task_has_users(core_t *core, const job_t *job, uint32_t task);

/* These two are to free(). */
ranges_t tasks_succeeded(job_t *job, const ranges_t *among);

/* Those of its tasks with a result at a worker that have a user which has not succeeded. */
ranges_t tasks_in_use(core_t *core, job_t *job);
