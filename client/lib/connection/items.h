/* A job's spec and its tasks' items, read back from the manager a page at a time. */
#pragma once

#include "client/lib/connection/channel.h"

typedef struct {
    jm_t *jm;
    call_t described, read;
    const Pb__JobInfo *info; /* with its spec */
    const Pb__Items *page;
    uint32_t first;   /* the page's first task */
    size_t index, at; /* the item last asked for, and its offset */
} items_t;

/* `self` starts as all zeroes, and is closed even after a failure. */
bool items_open(items_t *self, jm_t *jm, jm_job_t job);

/* Good until the next call. Quick for rising tasks; `last` is the highest that may follow. */
bool items_get(items_t *self, uint32_t task, uint32_t last, jm_bytes_t *item);

/* Whether the job has that task, and the task a command that could run by itself. */
bool items_check_command(const items_t *self, uint32_t task);
void items_close(items_t *self);

/* As jm_inputs_open, for a job of either kind. NULL on an error. */
jm_inputs_t *inputs_open(jm_t *jm, jm_job_t job);
