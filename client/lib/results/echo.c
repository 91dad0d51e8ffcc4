#include "client/lib/results/echo.h"

#include "common/base/limits.h"

#include <stdlib.h>
#include <string.h>

#define START_KEPT (256 * KIB)

void echo_select(echo_t *self, uint32_t attempt)
{
    if (self->attempt != attempt)
        self->offset = 0;
    self->attempt = attempt;
}

void echo_free(echo_t *self)
{
    free(self->start.at);
    *self = (echo_t){0};
}

bool echo_forget(echo_t *self)
{
    self->given = self->offset = self->start.count = 0;
    self->skipped = false;
    return false;
}

void echo_skip(echo_t *self, uint64_t offset)
{
    self->given = self->offset = offset;
    self->skipped = offset > 0;
}

/* So that a difference shows at once, and not only when the attempt has caught up. */
static bool start_differs(const echo_t *self, const void *data, size_t size)
{
    size_t known = self->start.count - MIN(self->offset, self->start.count);

    return known && memcmp(self->start.at + self->offset, data, MIN(size, known)) != 0;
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

        if (self->skipped || start_differs(self, bytes->data, repeated))
            return echo_forget(self);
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
    if (provisional && !self->skipped) {
        crypto_hash_sha256_update(&self->given_hash, bytes->data, bytes->size);
        bytes_append(&self->start, bytes->data, MIN(bytes->size, START_KEPT - self->start.count));
    }
    self->given = self->offset += bytes->size;
    return true;
}

bool echo_end(echo_t *self, uint64_t size)
{
    return size >= self->given || echo_forget(self);
}
