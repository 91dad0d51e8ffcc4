/* The directory that an attempt runs in: the job's own, or a private scratch folder. These run in
 * the guardian, so they may block. */
#pragma once

#include "common/task/manifest.h"
#include "worker/guardian/files/scratch.h"

/* How long a scratch folder waits for another task that could use it. */
#define WORKSPACE_LINGER (2 * SECOND)

typedef struct {
    const char *path;
    int top;          /* the scratch folder, or -1 */
    const char *work; /* the way to `path` from there */
    bool scratch;
    const namespace_t *overlay; /* in which it is at `path`, or NULL for the host's */
} workspace_t;

/* Whether this worker has an in-place job's very directory; errno says why not. Once a job. */
bool workspace_check(const guarded_job_t *job, fault_t *fault);

/* Before the task, or before a runner and all its tasks. On failure nothing is left. */
bool workspace_prepare(workspace_t *self, guardian_t *guardian, const task_name_t *task,
                       arena_t *arena, fault_t *fault);

/* How a task ends whose files could not be put in place. */
Pb__Reason workspace_prepare_reason(const guardian_t *guardian);

/* After the last of its processes is gone. The sink, unless it is NULL, gets its result files. */
bool workspace_finish(const workspace_t *self, guardian_t *guardian, result_sink_t *sink,
                      void *context, fault_t *fault);

/* How a task ends whose result files could not be taken. */
Pb__Reason workspace_finish_reason(const fault_t *fault);

/* Removes the scratch folder, which is in an unknown state. */
void workspace_abandon(const workspace_t *self, guardian_t *guardian);

/* A folder of the job's account for a runner's own use, or NULL. */
char *workspace_make_private(guardian_t *guardian, arena_t *arena, fault_t *fault);
void workspace_remove_private(const guardian_t *guardian, const char *path);

/* Removes the scratch folders that wait for a task. */
void workspace_drop_kept(guardian_t *guardian);
