/* Stores how attempts ended. */
#pragma once

#include "jobmanager/core/state/state.h"

void outcomes_record(core_t *core, job_t *job, uint32_t worker, const Pb__Outcomes *columns,
                     const bool *accepted, const uint32_t *raised_memories);

/* The same outcome, for each task from its own to `last`. A task whose lost result is being made
 * again keeps the outcome that it had, and gets this one only among its attempts. */
void outcomes_make_up(core_t *core, const job_t *job, uint32_t worker, outcome_t outcome,
                      uint32_t last);

/* For these tasks on their attempt, with `why` as the note. */
void outcomes_explain(core_t *core, const job_t *job, const span_row_t *part, Pb__Reason reason,
                      const char *why);
