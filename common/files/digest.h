/* What names a file's bytes: the Merkle Tree Hash of RFC 9162 over its pieces. So threads can share
 * a large file, and one piece can be checked without the others. */
#pragma once

#include "common/base/limits.h"
#include "common/files/merkle.h"

#include <stddef.h>

#define BLOB_DAMAGED_WORDS                                                                         \
    "the manager's copy of a file is damaged: submitting the same file again mends it"

typedef struct {
    char text[2 * DIGEST_SIZE + 1];
} digest_name_t;

typedef struct digester digester_t;

digester_t *digester_new(void);

void digester_add(digester_t *self, const void *data, size_t size);

/* Add the file's bytes from `from` up to `to`. False with errno, which is ENODATA if it is short.
 */
bool digester_add_file(digester_t *self, int fd, uint64_t from, uint64_t to);
bool digester_add_file_in_threads(digester_t *self, int fd, uint64_t from, uint64_t to);

/* Of what it has been given so far. */
uint64_t digester_size(const digester_t *self);
digest_t digester_peek(const digester_t *self);

/* Whether these bytes are that piece, or as much of it as has been given. */
bool digester_has_piece(const digester_t *self, uint64_t index, const void *data, size_t size);

/* These also destroy the digester. */
digest_t digester_finish(digester_t **self);
merkle_tree_t digester_finish_tree(digester_t **self);
bool digester_confirms(digester_t **self, const uint8_t *digest);

/* Takes NULL. */
void digester_destroy(digester_t **self);

digest_t digest_of(const void *data, size_t size);

/* Whether the file's first `size` bytes can be read, and have that digest. */
bool digest_matches_file(const uint8_t *digest, int fd, uint64_t size);

static inline uint64_t digest_piece_count(uint64_t file_size)
{
    return file_size / DIGEST_PIECE + (file_size % DIGEST_PIECE != 0);
}

/* Some of a file's bytes, with the path that merkle_prove gives for them. */
typedef struct {
    uint64_t file_size, offset;
    const uint8_t *data, *proof;
    size_t size, proof_size;
} digest_piece_t;

/* Whether they are one whole piece of the file with that digest. */
bool digest_confirms_piece(const uint8_t *digest, const digest_piece_t *piece);

/* In hexadecimal. */
digest_name_t digest_name(const uint8_t *digest);
bool digest_parse(const char *name, digest_t *digest);
