/* Cuts bytes into chunks where their own content says, so that an insertion or deletion leaves the
 * other chunks as they were. The hashes only suggest what to copy: a digest checks the outcome. */
#pragma once

#include "common/base/mem.h"

#include <stdint.h>

typedef struct {
    uint64_t hash[2];
    uint64_t end;
} chunk_t;

typedef VECTOR(chunk_t) chunks_t;

typedef struct chunker chunker_t;

/* Chunks of about 2^bits bytes suit a file of that size. Those of its earlier version, or 0, are
 * kept unless they are far off, since only chunks of one size can match. */
unsigned chunk_bits_choose(uint64_t size, unsigned earlier);

chunker_t *chunker_new(unsigned bits);
void chunker_add(chunker_t *self, const uint8_t *data, size_t size);
uint64_t chunker_size(const chunker_t *self);

/* Destroys it, and gives chunks to free(). */
chunks_t chunker_finish(chunker_t **self);
