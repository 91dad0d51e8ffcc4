/* Names for tasks' folders that say what each task was, as in "3-rate=0.1,depth=4". */
#pragma once

#include "client/lib/connection/items.h"

/* Starts as all zeroes. */
typedef struct {
    jm_job_t job;
    items_t items;
    bool is_readable;
} task_names_t;

/* The task's number, then what can safely be said of its values in a file's name. It is the number
 * alone for a function, and for a job that is no longer on the manager. */
const char *task_names_get(task_names_t *self, arena_t *arena, jm_t *jm, jm_job_t job,
                           uint32_t task);
void task_names_close(task_names_t *self);
