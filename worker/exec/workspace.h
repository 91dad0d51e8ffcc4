/* The directory that an attempt runs in: the job's own, or a private scratch folder. These run in
 * the guardian, so they may block. */
#pragma once

#include "worker/exec/guardian.h"

typedef struct {
    const char *path;
    bool scratch;
} workspace_t;

/* Whether this worker has an in-place job's very directory; errno says why not. Once a job. */
bool workspace_check(const guarded_job_t *job, fault_t *fault);

bool scratch_is_full(const guardian_t *guardian, fault_t *fault);

/* Before the task, or before a runner and all its tasks. On failure nothing is left. */
bool workspace_prepare(workspace_t *self, const guardian_t *guardian, uint64_t ticket,
                       arena_t *arena, fault_t *fault);

/* After the last of its processes is gone. */
void workspace_remove(const workspace_t *self, const guardian_t *guardian);

/* Removes the scratch folders that an earlier run of workerd left. */
void workspace_clear_all(const char *scratch);
