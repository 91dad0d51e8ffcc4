/* What one task of a script with #SBATCH lines finds that differs from task to task. */
#pragma once

#include "common/task/task_launch.h"

#define SLURM_INDEX_VARIABLE "SLURM_ARRAY_TASK_ID"

/* NAME=VALUE up to a NULL. `index` is the task's in its array, or NULL if the job is none. */
char **slurm_task_variables(arena_t *arena, const task_request_t *request, const char *index);

/* The file that a pattern of sbatch's --output names, or NULL for an empty one. */
char *slurm_task_file(arena_t *arena, const task_request_t *request, const char *index,
                      const char *user, const char *pattern);
