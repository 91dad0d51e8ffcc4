/* What the manager, workers and clients agree on about checkpoints. Each save is a stored stream of
 * its attempt, in the format of result files. */
#pragma once

#include "common/base/limits.h"
#include "common/base/wire.h"

#define CHECKPOINT_EVERY (10 * MINUTE)
#define SAVES_LIMIT 1000000000U /* of one attempt */

/* One save. All zeroes is none. */
typedef struct {
    uint32_t attempt;
    Pb__Stream stream;
    uint64_t size;
} save_t;

static inline bool stream_is_save(Pb__Stream stream)
{
    return (uint32_t)stream - PB__STREAM__FIRST_SAVE < SAVES_LIMIT;
}

static inline bool save_is(const save_t *self, uint32_t attempt, Pb__Stream stream)
{
    return self->attempt == attempt && self->stream == stream;
}

static inline save_t save_from_wire(const Pb__Checkpoint *checkpoint)
{
    return checkpoint && stream_is_save(checkpoint->stream)
               ? (save_t){checkpoint->attempt, checkpoint->stream, checkpoint->size}
               : (save_t){0};
}

/* How long it should take, at most, to copy and send that many bytes: 5 in a microsecond is half of
 * a 100 Mbit/s link. */
static inline int64_t save_time(uint64_t size)
{
    return 3 * SECOND + (int64_t)(size / 5);
}
