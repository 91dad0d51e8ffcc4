/* Finds where the last lines of a stream begin, reading it from its end. */
#pragma once

#include "client/lib/jm.h"

typedef struct {
    uint64_t offset;
    uint64_t count; /* fewer than were wanted, if the stream has no more */
} last_lines_t;

bool last_lines_find(jm_t *jm, jm_job_t job, const jm_task_t *attempt, jm_stream_t stream,
                     uint64_t wanted, last_lines_t *found);
