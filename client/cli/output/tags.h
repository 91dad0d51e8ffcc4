/* Makes whole lines of several tasks' output, each after its task's number and a tab. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/mem.h"

/* All zeroes is empty. */
typedef struct {
    VECTOR(struct begun_line {
        uint32_t task;
        bytes_t text;
    }) begun;
    bytes_t lines;
} tags_t;

/* The lines that the event completes, good until the next call. */
jm_bytes_t tags_take(tags_t *self, const jm_output_event_t *event);
void tags_free(tags_t *self);
