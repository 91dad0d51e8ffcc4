/* How many bulk bytes to leave unanswered. Those beyond what the path holds only queue, and keep
 * threads busy in long bursts that small messages wait behind. So the window follows the distance
 * to the manager, which the quickest reply shows. */
#pragma once

#include "common/base/limits.h"
#include "common/base/mem.h"

#include <stdint.h>

#define BULK_WINDOW_STEP MIB
#define BULK_WINDOW_STEP_TIME (2 * MILLISECOND)

/* Starts as all zeroes. */
typedef struct {
    int64_t quickest;
} bulk_window_t;

static inline void bulk_window_note_reply(bulk_window_t *self, int64_t took)
{
    if (self->quickest == 0 || took < self->quickest)
        self->quickest = MAX(took, 1);
}

static inline size_t bulk_window_bytes(const bulk_window_t *self)
{
    return MIN((size_t)(1 + self->quickest / BULK_WINDOW_STEP_TIME) * BULK_WINDOW_STEP,
               BULK_WINDOW);
}
