/* Tells from the pace of its replies whether one direction of a connection is slow enough for
 * compression to pay. Only plain pieces show that, so a slow link is measured again now and then.
 * No I/O. */
#pragma once

#include "common/base/wire.h"

/* Starts as all zeroes. */
typedef struct {
    int64_t replied_at, slow_until;
    int64_t sample_time;
    uint64_t sample_bytes;
    unsigned doubts;    /* slow samples that will be put down to chance */
    unsigned shrunk_to; /* of late, in 256ths; 0 for not at all */
} link_gauge_t;

/* The reply has come to a request that moved `carried` bytes, which stand for `plain_size` if they
 * were compressed. Call it before chunk_expand. */
void link_gauge_note(link_gauge_t *self, int64_t sent_at, int64_t now, size_t carried,
                     size_t plain_size);

/* Whether to compress a Put, or to set Get.compress. */
bool link_gauge_is_slow(const link_gauge_t *self, int64_t now);

/* What so many plain bytes are expected to take of the window: at least 1/COMPRESSED_WINDOWS. */
#define COMPRESSED_WINDOWS 4
size_t link_gauge_weigh(const link_gauge_t *self, int64_t now, size_t plain_size);
