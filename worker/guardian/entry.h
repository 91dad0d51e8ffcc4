/* How a guardian's child gets to where a task runs: its view of the files, its account and its
 * folder. Both calls are safe after vfork. */
#pragma once

#include "worker/guardian/files/workspace.h"

typedef enum {
    STEP_PREPARE,
    STEP_DIRECTORY,
    STEP_EXEC,
} entry_step_t;

/* Gives STEP_EXEC, or else the step that failed, with errno. `moves` may be NULL. */
entry_step_t task_enter(const guardian_t *guardian, const workspace_t *workspace,
                        folder_moves_t *moves);

/* Just before exec: it takes signals again, and dies with its parent. */
void task_take_signals(void);
