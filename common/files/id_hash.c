#include "common/files/id_hash.h"

#include "common/base/limits.h"

id_hash_t id_hash_begin(void)
{
    id_hash_t self = {0};

    sha256_init(&self.whole);
    sha256_init(&self.part);
    return self;
}

static void part_end(id_hash_t *self)
{
    digest_t part;

    sha256_digest(&self->part, DIGEST_SIZE, part.bytes);
    sha256_update(&self->whole, DIGEST_SIZE, part.bytes);
    self->part_size = 0;
}

void id_hash_add(id_hash_t *self, const void *data, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        step = MIN(size - done, MIB - self->part_size);
        sha256_update(&self->part, step, (const uint8_t *)data + done);
        self->part_size += step;
        if (self->part_size == MIB)
            part_end(self);
    }
}

digest_t id_hash_end(id_hash_t *self)
{
    digest_t id;

    if (self->part_size)
        part_end(self);
    sha256_digest(&self->whole, DIGEST_SIZE, id.bytes);
    return id;
}

digest_t id_hash_of(const void *data, size_t size)
{
    id_hash_t self = id_hash_begin();

    id_hash_add(&self, data, size);
    return id_hash_end(&self);
}
