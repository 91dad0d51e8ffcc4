/* Decides which task goes to which worker. It hears of changes only through wake_scheduler. */
#pragma once

#include "jobmanager/core/state/state.h"

struct scheduler *scheduler_new(void);
void scheduler_free(core_t *core);

/* Reads the wake-ups that wait, and asks workers for the prefetched tasks that must come back. */
void scheduler_catch_up(core_t *core);

/* Hands out all that can be handed out. */
void scheduler_run(core_t *core);

/* Just before the job is freed. */
void scheduler_forget_job(core_t *core, job_t *job);

/* Whether it keeps tasks from a free worker for a better one, and so needs a WAKE_JOB_DUE soon. */
bool scheduler_holds_back(core_t *core, const job_t *job);
