#include "common/files/file_checksum.h"

#include <stdlib.h>
#include <xxhash.h>

#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> /* uses the widest vectors that the processor has */
#endif

file_checksum_t *file_checksum_new(void)
{
    file_checksum_t *self = XXH3_createState();

    if (!self)
        abort();
    XXH3_64bits_reset(self);
    return self;
}

void file_checksum_add(file_checksum_t *self, const void *data, size_t size)
{
    XXH3_64bits_update(self, data, size);
}

uint64_t file_checksum_finish(file_checksum_t *self)
{
    uint64_t checksum = XXH3_64bits_digest(self);

    XXH3_freeState(self);
    return checksum;
}

uint64_t file_checksum_of(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}
