/* Tells the members of a job that runs together where all of them are. */
#pragma once

#include "jobmanager/core/state/state.h"

/* Consecutive members on one worker. */
typedef struct {
    worker_t *worker;
    uint32_t count, extra; /* the last `extra` of them take no slot */
} member_run_t;

typedef VECTOR(member_run_t) member_runs_t;

/* In the outbox's arena. */
Pb__Roster *roster_make(core_t *core, job_t *job, const member_runs_t *runs, uint32_t attempt);
