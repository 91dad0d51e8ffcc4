/* A slot's warm runner: the process that runs its function tasks, one after another. */
#pragma once

#include "worker/executor/exec_slot.h"

runner_t *runner_new(exec_slot_t *slot);
void runner_destroy(runner_t **self);

/* Takes the batch, or gives back to the core what could not start soon. */
void runner_add(runner_t *self, const worker_batch_t *batch);

/* Does what its first task waits for: a process, a fresh one, or being sent. */
void runner_advance(runner_t *self);

/* Ends the first task, and with it the process. */
void runner_stop(runner_t *self, bool with_grace);

/* Whether its process, if it has one, is running no task. */
bool runner_is_idle(const runner_t *self);

/* With the exec id of its process; all zeroes unless that runs a task. */
upload_source_t runner_current_task(const runner_t *self);

/* Ends a process that has no task. */
void runner_retire(runner_t *self);

/* The process is to be replaced once its current task ends. */
void runner_outdate(runner_t *self);

/* Its attached files have come, and the time that they took does not count. */
void runner_on_fetched(runner_t *self);

void runner_suspend(runner_t *self, bool suspended);
void runner_forget_job(runner_t *self, uint64_t serial);

/* From the guardian: the process and all that it started are gone. */
void runner_on_exit(runner_t *self, const outcome_t *outcome);

/* Of the task that it runs, whose streams and saves are sent together. False if there is none. */
bool runner_source(runner_t *self, upload_source_t *source);
