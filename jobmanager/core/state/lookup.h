/* Asks the store which of a job's tasks can take the results of earlier ones. The store notes each
 * task's inputs as it does so, and that is how a later job finds the task. */
#pragma once

#include "jobmanager/core/state/batch.h"

/* How far the results that all of a job's tasks get have been read. They may be many. */
typedef struct {
    uint32_t jobs, tasks;  /* that are done: of `after` and then `after_end`; of the next one */
    digest_t running, sum; /* of those tasks; of those jobs */
    uint64_t opaque;       /* a job whose results cannot be compared, or 0 */
} prerequisites_read_t;

typedef struct lookup {
    arena_t *arena; /* its batch's */
    uint64_t job;
    uint32_t owner;
    uint64_t previous; /* the job that a change is described against, or 0 */
    ranges_t tasks, children;
    uint32_t attempt;       /* their next. Only a first attempt takes a result */
    const uint32_t *totals; /* of each prerequisite; UNSETTLED if it may yet have other results */
    prerequisites_read_t before;

    /* From the store. */
    prerequisites_read_t after;
    uint32_t through;    /* the last task that it looked up; 0 for none */
    Pb__Outcomes *taken; /* their stored streams are in the job's folder */
} lookup_t;

#define UNSETTLED UINT32_MAX
