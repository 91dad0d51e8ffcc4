/* What becomes of a lost result's consumers, and what clients have been shown of them. */
#pragma once

#include "jobmanager/core/tasks/held/consumers.h"

/* Makes the consumers that are leased to workers with that key wait for these tasks, uncharged.
 * False if there were none. */
bool lineage_take_back(core_t *core, job_t *job, const ranges_t *tasks, const curve_key_t *key,
                       consumers_reach_t reach);

/* The task is to have another result, so all that was or is being made from it starts again.
 * False, with nothing changed, if some of that cannot, or may have been shown. */
bool lineage_redo(core_t *core, job_t *job, uint32_t task);

/* Puts tasks that have succeeded back, to wait for their own inputs. Gives their span. */
span_row_t lineage_reopen(core_t *core, job_t *job, range_t tasks, uint32_t last_attempt);

/* A client is given these tasks' outcomes, with those streams, and is going to Get some. A bare
 * state shows no result. */
void lineage_note_shown(core_t *core, job_t *job, const ranges_t *tasks, uint32_t streams,
                        uint32_t to_get);

/* What clients were shown of a job is not known after a restart, nor once it is destroyed. */
void lineage_on_start(core_t *core, job_t *job);
void lineage_on_destroy(core_t *core, const job_t *job);
