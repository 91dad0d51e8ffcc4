/* What a worker keeps in its cache: a blob, one stored stream of an attempt, or the result files of
 * an earlier job. */
#pragma once

#include "common/base/wire.h"
#include "common/files/digest.h"

typedef struct {
    digest_t digest;          /* of a blob; for the others, only a name */
    uint64_t job;             /* 0 for a blob */
    uint64_t task;            /* 0 for the results of all tasks */
    uint32_t attempt, stream; /* the attempt is 0 but for a stream */
} cache_entry_t;

/* Results may grow, or be lost and made again, so `variant` tells apart lists of different times.
 */
cache_entry_t cache_entry_for_results(uint64_t job, uint32_t task, uint64_t variant);

cache_entry_t cache_entry_for_stream(uint64_t job, uint32_t task, uint32_t attempt,
                                     Pb__Stream stream);

/* Of a blob or a stream. */
cache_entry_t cache_entry_for_file(const Pb__FileRef *file);

/* Its name in messages, which points into the entry. A blob is named as one of `job`'s. */
Pb__FileRef cache_entry_file(const cache_entry_t *self, uint64_t job);
