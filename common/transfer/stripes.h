/* A file travels between workers as two stripes: its first half and its second, in whole pieces.
 * A worker that passes one of them on to two others sends no more than it receives, so every port
 * can be full while the file spreads down a tree. */
#pragma once

#include "common/files/digest.h"

#define STRIPES 2

/* Where a stripe begins; for STRIPES, where the last one ends. A file of one piece has an empty
 * second stripe. */
static inline uint64_t stripe_start(uint64_t file_size, size_t stripe)
{
    uint64_t pieces = (digest_piece_count(file_size) * stripe + STRIPES - 1) / STRIPES;

    return MIN(pieces * DIGEST_PIECE, file_size);
}

static inline uint64_t stripe_size(uint64_t file_size, size_t stripe)
{
    return stripe_start(file_size, stripe + 1) - stripe_start(file_size, stripe);
}
