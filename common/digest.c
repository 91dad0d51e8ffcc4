#include "common/digest.h"

#include <sodium.h>
#include <stdalign.h>
#include <stdlib.h>

struct digester {
    crypto_generichash_state state;
};

digester_t *digester_new(void)
{
    digester_t *self = aligned_alloc(alignof(digester_t), sizeof *self);

    /* Until it is initialised, libsodium uses its slowest BLAKE2b. */
    if (!self || sodium_init() < 0)
        abort();
    crypto_generichash_init(&self->state, NULL, 0, DIGEST_SIZE);
    return self;
}

void digester_add(digester_t *self, const void *data, size_t size)
{
    crypto_generichash_update(&self->state, data, size);
}

digest_t digester_finish(digester_t **self)
{
    digest_t digest;

    crypto_generichash_final(&(*self)->state, digest.bytes, DIGEST_SIZE);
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
