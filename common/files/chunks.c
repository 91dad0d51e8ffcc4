#include "common/files/chunks.h"

#include "common/files/patch.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LEAST_BITS 12U
#define COUNT_BITS 16U /* a large file has about so many chunks */
#define BITS_LEEWAY 2U
#define LONGEST_HALVES 16

_Static_assert(1U << (LEAST_BITS - 1) >= PATCH_SHORTEST, "a patch could not copy one chunk");

/* The first half of a typical chunk is passed over. After that a chunk ends where a rolling hash,
 * of the last 64 bytes, has its top bits clear. */
struct chunker {
    uint64_t gear[256];
    uint64_t half, mask;
    uint64_t size, start, rolling;
    XXH3_state_t *hash;
    chunks_t chunks;
};

unsigned chunk_bits_choose(uint64_t size, unsigned earlier)
{
    unsigned bits = LEAST_BITS;

    while (size >> (bits + COUNT_BITS + 1))
        bits++;
    return earlier >= MAX(LEAST_BITS, bits - BITS_LEEWAY) && earlier <= bits + BITS_LEEWAY ? earlier
                                                                                           : bits;
}

chunker_t *chunker_new(unsigned bits)
{
    chunker_t *self = mem_zeroed(sizeof *self);

    for (size_t i = 0; i < COUNT_OF(self->gear); i++)
        self->gear[i] = XXH3_64bits(&(uint8_t){(uint8_t)i}, 1);
    self->half = 1UL << (bits - 1);
    self->mask = ~(UINT64_MAX >> (bits - 1));
    self->hash = XXH3_createState();
    if (!self->hash)
        abort();
    XXH3_128bits_reset(self->hash);
    return self;
}

uint64_t chunker_size(const chunker_t *self)
{
    return self->size;
}

static void chunk_end(chunker_t *self)
{
    XXH128_hash_t hash = XXH3_128bits_digest(self->hash);

    VECTOR_PUSH(self->chunks, (chunk_t){{hash.low64, hash.high64}, self->size});
    XXH3_128bits_reset(self->hash);
    self->start = self->size;
    self->rolling = 0;
}

/* Returns how many of the bytes belong to the chunk under way. */
static size_t chunk_extend(chunker_t *self, const uint8_t *data, size_t size)
{
    uint64_t had = self->size - self->start, room = LONGEST_HALVES * self->half - had;
    uint64_t rolling = self->rolling, mask = self->mask;
    size_t most = MIN(size, room), taken = MIN(self->half - MIN(self->half, had), most);
    bool found = false;

    while (taken < most && !found) {
        rolling = (rolling << 1) + self->gear[data[taken++]];
        found = (rolling & mask) == 0;
    }
    XXH3_128bits_update(self->hash, data, taken);
    self->rolling = rolling;
    self->size += taken;
    if (found || taken == room)
        chunk_end(self);
    return taken;
}

void chunker_add(chunker_t *self, const uint8_t *data, size_t size)
{
    for (size_t done = 0; done < size;)
        done += chunk_extend(self, data + done, size - done);
}

chunks_t chunker_finish(chunker_t **self)
{
    if ((*self)->size > (*self)->start)
        chunk_end(*self);

    chunks_t chunks = (*self)->chunks;

    XXH3_freeState((*self)->hash);
    free(*self);
    *self = NULL;
    return chunks;
}
