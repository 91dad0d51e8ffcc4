#include "client/lib/results/echo.h"

#include "common/base/mem.h"

#include <string.h>

void echo_select(echo_t *self, uint32_t attempt)
{
    if (self->attempt != attempt)
        self->offset = 0;
    self->attempt = attempt;
}

static bool echo_forget(echo_t *self)
{
    self->given = self->offset = 0;
    return false;
}

static bool hashes_equal(crypto_hash_sha256_state one, crypto_hash_sha256_state other)
{
    uint8_t first[crypto_hash_sha256_BYTES];
    uint8_t second[crypto_hash_sha256_BYTES];

    crypto_hash_sha256_final(&one, first);
    crypto_hash_sha256_final(&other, second);
    return memcmp(first, second, sizeof first) == 0;
}

bool echo_take(echo_t *self, jm_bytes_t *bytes, bool provisional)
{
    if (self->offset < self->given) {
        size_t repeated = MIN(bytes->size, self->given - self->offset);

        if (self->offset == 0)
            crypto_hash_sha256_init(&self->repeat_hash);
        crypto_hash_sha256_update(&self->repeat_hash, bytes->data, repeated);
        self->offset += repeated;
        *bytes = (jm_bytes_t){(const char *)bytes->data + repeated, bytes->size - repeated};
        if (self->offset < self->given)
            return true;
        if (!hashes_equal(self->given_hash, self->repeat_hash))
            return echo_forget(self);
    }
    if (provisional && self->given == 0)
        crypto_hash_sha256_init(&self->given_hash);
    if (provisional)
        crypto_hash_sha256_update(&self->given_hash, bytes->data, bytes->size);
    self->given = self->offset += bytes->size;
    return true;
}

bool echo_end(echo_t *self, uint64_t size)
{
    return size >= self->given || echo_forget(self);
}
