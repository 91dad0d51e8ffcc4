#include "common/digest.h"

#include "common/limits.h"
#include "common/mem.h"

#include <errno.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct digester {
    struct sha256_ctx state;
};

digester_t *digester_new(void)
{
    digester_t *self = mem_zeroed(sizeof *self);

    sha256_init(&self->state);
    return self;
}

void digester_add(digester_t *self, const void *data, size_t size)
{
    if (size)
        sha256_update(&self->state, size, data);
}

bool digester_add_file(digester_t *self, int fd, uint64_t from, uint64_t to)
{
    uint8_t buffer[64 * KIB];

    while (from < to) {
        ssize_t got = pread(fd, buffer, MIN(sizeof buffer, to - from), (off_t)from);

        if (got == 0)
            errno = ENODATA;
        if (got <= 0)
            return false;
        digester_add(self, buffer, (size_t)got);
        from += (uint64_t)got;
    }
    return true;
}

digest_t digester_finish(digester_t **self)
{
    digest_t digest;

    sha256_digest(&(*self)->state, DIGEST_SIZE, digest.bytes);
    free(*self);
    *self = NULL;
    return digest;
}

digest_t digest_of(const void *data, size_t size)
{
    digester_t *digester = digester_new();

    digester_add(digester, data, size);
    return digester_finish(&digester);
}

bool digest_matches_file(const uint8_t *digest, int fd, uint64_t size)
{
    digester_t *digester = digester_new();
    bool read = digester_add_file(digester, fd, 0, size);
    digest_t found = digester_finish(&digester);

    return read && memcmp(found.bytes, digest, DIGEST_SIZE) == 0;
}

digest_name_t digest_name(const uint8_t *digest)
{
    digest_name_t name = {0};

    base16_encode_update(name.text, DIGEST_SIZE, digest);
    return name;
}
