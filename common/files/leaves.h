/* The hashes of a file's pieces. Whoever has checked this list against the file's digest can check
 * any piece alone, in any order, and pass it on. */
#pragma once

#include "common/base/wire.h"
#include "common/files/digest.h"

/* Starts as all zeroes; free(hashes.at) releases it. */
typedef struct {
    uint64_t file_size;
    bytes_t hashes; /* one after another */
} leaves_t;

leaves_t leaves_of_tree(const merkle_tree_t *tree, uint64_t file_size);

static inline bool leaves_are_whole(const leaves_t *self)
{
    return self->hashes.count == digest_piece_count(self->file_size) * DIGEST_SIZE;
}

bool leaves_have_digest(const leaves_t *self, const uint8_t *digest);

static inline size_t leaves_piece_size(const leaves_t *self, uint64_t offset)
{
    return MIN(self->file_size - offset, DIGEST_PIECE);
}

/* Whether these bytes are the piece that starts there. */
bool leaves_confirm_piece(const leaves_t *self, uint64_t offset, const void *data, size_t size);

/* Answers a Get of the leaves. */
void leaves_answer(const leaves_t *self, const Pb__Get *get, Pb__Chunk *chunk, arena_t *arena);
