/* The arguments and environment of one attempt, the same on a worker and in `jm replay`. */
#pragma once

#include "common/base/wire.h"

typedef struct {
    const Pb__JobSpec *spec;
    uint64_t job;
    uint32_t task; /* 0 for a function job's runner, which gets no task's variables */
    uint32_t attempt;
    const uint8_t *item;
    size_t item_size;
    const char *worker;
    const char *directory; /* where it will run, for PWD; may be NULL */
    char *const *base_env; /* NAME=VALUE up to a NULL, for what the job does not set; may be NULL */
    char *const *own_env;  /* the same, for what the job cannot set */
    uint32_t cpus;         /* 0 is 1 */
} task_request_t;

/* argv and env end with NULL, and lie in the arena or point into the request. argv[0] is never
 * NULL. */
typedef struct {
    char **argv, **env;
    const Pb__ProcessSettings *process; /* NULL leaves the caller's */
    char *output, *error;               /* files to take its stdout and stderr; may be NULL */
    bool appends;
    const char *volatile unopened; /* the one of them that task_launch_exec failed on */
} task_launch_t;

task_launch_t task_launch_make(arena_t *arena, const task_request_t *request);

/* JM_SEED: below 2^31, and different for each task of a job. */
uint32_t task_launch_seed(uint64_t job_seed, uint32_t task);

/* Becomes the task, looking for the program in the task's own PATH. Returns only errno.
 * Safe after vfork, but it changes `environ`. */
int task_launch_exec(task_launch_t *launch);

/* For such an errno: the status that a shell would give, and the cause in words. */
uint32_t task_launch_failure_code(int error);
char *task_launch_failure_text(arena_t *arena, const task_launch_t *launch, int error);
