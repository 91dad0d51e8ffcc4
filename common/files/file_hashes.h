/* What the writer of a file knows of its bytes, so that nobody on its machine need hash them again.
 */
#pragma once

#include "common/files/digest.h"

typedef struct {
    uint64_t size;
    uint64_t checksum;      /* of all of it: file_checksum.h */
    const digest_t *leaves; /* one for each piece */
} file_hashes_t;

static inline size_t file_hashes_leaves_size(const file_hashes_t *self)
{
    return digest_piece_count(self->size) * sizeof *self->leaves;
}

/* free(nodes.at) releases it. */
merkle_tree_t file_hashes_tree(const file_hashes_t *self);
digest_t file_hashes_digest(const file_hashes_t *self);
