#include "common/files/leaves.h"

#include <stdlib.h>
#include <string.h>

leaves_t leaves_of_tree(const merkle_tree_t *tree, uint64_t file_size)
{
    leaves_t self = {.file_size = file_size};

    for (uint64_t i = 0; i < tree->leaves; i++)
        bytes_append(&self.hashes, &tree->nodes.at[merkle_node_count(i)], DIGEST_SIZE);
    return self;
}

bool leaves_have_digest(const leaves_t *self, const uint8_t *digest)
{
    merkle_tree_t tree = {0};
    digest_t leaf;

    if (!leaves_are_whole(self))
        return false;
    for (size_t at = 0; at < self->hashes.count; at += DIGEST_SIZE) {
        memcpy(leaf.bytes, self->hashes.at + at, DIGEST_SIZE);
        merkle_add(&tree, leaf);
    }

    digest_t root = merkle_root(&tree, NULL);

    free(tree.nodes.at);
    return memcmp(root.bytes, digest, DIGEST_SIZE) == 0;
}

bool leaves_confirm_piece(const leaves_t *self, uint64_t offset, const void *data, size_t size)
{
    return size == leaves_piece_size(self, offset) &&
           memcmp(merkle_leaf(data, size).bytes,
                  self->hashes.at + offset / DIGEST_PIECE * DIGEST_SIZE, DIGEST_SIZE) == 0;
}

void leaves_answer(const leaves_t *self, const Pb__Get *get, Pb__Chunk *chunk, arena_t *arena)
{
    chunk->offset = get->offset;
    chunk->size = self->file_size;
    if (get->offset >= self->hashes.count)
        return;
    chunk->data.len = MIN(MIN(get->length, BULK_CHUNK), self->hashes.count - get->offset);
    chunk->data.data = arena_copy(arena, self->hashes.at + get->offset, chunk->data.len);
}
