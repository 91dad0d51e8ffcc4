/* For ids that are stored or handed out, and so can never change: a token's checksum, a folder's
 * name, a feeding task. It is SHA-256 of the SHA-256 of each MiB. Version 0.1.0 also named files by
 * its first 24 bytes. */
#pragma once

#include "common/files/merkle.h"

typedef struct {
    struct sha256_ctx whole, part;
    size_t part_size;
} id_hash_t;

id_hash_t id_hash_begin(void);
void id_hash_add(id_hash_t *self, const void *data, size_t size);
digest_t id_hash_end(id_hash_t *self);

digest_t id_hash_of(const void *data, size_t size);
