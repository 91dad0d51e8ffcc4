/* The end of what one task writes to one stream, kept up as it runs. Each byte is read from the
 * manager once. All zeroes is an empty tail. */
#pragma once

#include "client/watch/source.h"

typedef struct {
    jm_output_t *output;
    bool has_ended;
    uint32_t attempt; /* the one that it is of; 0 before the first */
    bool is_behind;   /* there was more to read than time for it */
    uint64_t size;
    bytes_t kept;
} tail_t;

/* Reads for a moment at most. `task` is its report, fetched since the last update. */
bool tail_update(tail_t *self, source_t *source, jm_job_t job, const jm_task_report_t *task,
                 jm_stream_t stream);

/* {text, size, left_out, behind} */
json_t *tail_json(const tail_t *self, arena_t *arena);
void tail_clear(tail_t *self);
