/* The tasks of a job with --reuse stay blocked until the store has looked for an earlier result. */
#pragma once

#include "jobmanager/core/state/lookup.h"
#include "jobmanager/core/state/state.h"

/* All that `run` waits for has succeeded. Says whether its first task is to run, and cuts it to the
 * tasks that are alike. The others are looked up. */
bool reuse_lets_run(job_t *job, range_t *run);

/* Starts a lookup, if one is due. */
void reuse_review(core_t *core, job_t *job);

/* Ends the tasks that were found. Those that were not go into `reuse.missed`. */
void reuse_on_answer(core_t *core, job_t *job, const lookup_t *lookup);

/* What its blocked tasks will get may have changed, so they are looked up afresh. */
void reuse_restart(job_t *job);

/* The same, and the tasks that are past their lookups may now run with other inputs than were
 * noted, so nobody is to take their results. */
void reuse_distrust(core_t *core, job_t *job);

/* A task that passes messages or adds tasks does more than its inputs and its result show. */
void reuse_on_task_request(core_t *core, const job_t *job, const Pb__Message *message);

/* reuse_distrust for every job whose tasks may get this one's results. */
void reuse_distrust_consumers(core_t *core, job_t *job);
