/* The steps that change a held result's row, and tell its worker. */
#pragma once

#include "jobmanager/core/state/held.h"

void held_record(core_t *core, held_row_t row);

/* Nothing happens if the worker is not connected: it hears in its next session. */
Pb__Hold *hold_tell(core_t *core, worker_t *worker, const Pb__FileRef *file,
                    Pb__Hold__Action action);
void held_order(core_t *core, held_t *held, Pb__Hold__Action action);

/* No worker has it from now on. */
void held_discard(core_t *core, held_t *held, held_state_t state);

/* Forgets all of the task's, since it is to have another result. */
void held_remove_task(core_t *core, job_t *job, uint32_t task);

char *held_loss_text(core_t *core, const job_t *job, uint32_t task, const char *why);

/* The task, whose result was lost, is about to end without success, for that reason. */
void held_fail(core_t *core, job_t *job, span_row_t part, const char *why);
