/* What names a file's bytes: 24 bytes of a SHA-256 hash, and an XXH3 checksum of 8. The hash tells
 * files apart, also ones that were made to collide. The checksum alone shows damage, and is ten
 * times quicker. Both are taken over those of pieces, so that threads can share a large file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DIGEST_SIZE 32
#define BLOB_DAMAGED_WORDS                                                                         \
    "the manager's copy of a file is damaged: submitting the same file again mends it"

typedef struct {
    uint8_t bytes[DIGEST_SIZE];
} digest_t;

typedef struct {
    char text[2 * DIGEST_SIZE + 1];
} digest_name_t;

typedef struct digester digester_t;

digester_t *digester_new(void);

/* One that takes only the checksum, for digester_confirms. */
digester_t *digester_new_checking(void);

void digester_add(digester_t *self, const void *data, size_t size);

/* Add the file's bytes from `from` up to `to`. False with errno, which is ENODATA if it is short.
 */
bool digester_add_file(digester_t *self, int fd, uint64_t from, uint64_t to);
bool digester_add_file_in_threads(digester_t *self, int fd, uint64_t from, uint64_t to);

/* These also destroy the digester. */
digest_t digester_finish(digester_t **self);
bool digester_confirms(digester_t **self, const uint8_t *digest);

digest_t digest_of(const void *data, size_t size);

/* Whether the file's first `size` bytes can be read, and have that digest. */
bool digest_matches_file(const uint8_t *digest, int fd, uint64_t size);

/* In hexadecimal. */
digest_name_t digest_name(const uint8_t *digest);
