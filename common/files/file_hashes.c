#include "common/files/file_hashes.h"

#include <stdlib.h>

merkle_tree_t file_hashes_tree(const file_hashes_t *self)
{
    merkle_tree_t tree = {0};

    for (uint64_t i = 0; i < digest_piece_count(self->size); i++)
        merkle_add(&tree, self->leaves[i]);
    return tree;
}

digest_t file_hashes_digest(const file_hashes_t *self)
{
    merkle_tree_t tree = file_hashes_tree(self);
    digest_t digest = merkle_root(&tree, NULL);

    free(tree.nodes.at);
    return digest;
}
