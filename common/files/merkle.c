#include "common/files/merkle.h"

#include <string.h>

static const uint8_t LEAF_PREFIX = 0, NODE_PREFIX = 1;

static digest_t hash_end(struct sha256_ctx *hash)
{
    digest_t digest;

    sha256_digest(hash, DIGEST_SIZE, digest.bytes);
    return digest;
}

void merkle_leaf_begin(struct sha256_ctx *hash)
{
    sha256_init(hash);
    sha256_update(hash, 1, &LEAF_PREFIX);
}

digest_t merkle_leaf(const void *data, size_t size)
{
    struct sha256_ctx hash;

    merkle_leaf_begin(&hash);
    if (size)
        sha256_update(&hash, size, data);
    return hash_end(&hash);
}

static digest_t parent_of(digest_t left, digest_t right)
{
    struct sha256_ctx hash;

    sha256_init(&hash);
    sha256_update(&hash, 1, &NODE_PREFIX);
    sha256_update(&hash, DIGEST_SIZE, left.bytes);
    sha256_update(&hash, DIGEST_SIZE, right.bytes);
    return hash_end(&hash);
}

uint64_t merkle_node_count(uint64_t leaves)
{
    return 2 * leaves - (uint64_t)__builtin_popcountll(leaves);
}

/* Of the subtree of `width` leaves, a power of two, that ends before leaf `end`. */
static uint64_t subtree_place(uint64_t end, uint64_t width)
{
    return merkle_node_count(end - 1) + (uint64_t)__builtin_ctzll(width);
}

void merkle_add(merkle_tree_t *self, digest_t leaf)
{
    digest_t node = leaf;

    VECTOR_PUSH(self->nodes, node);
    self->leaves++;
    for (uint64_t width = 1; !(self->leaves & width); width *= 2) {
        node = parent_of(self->nodes.at[subtree_place(self->leaves - width, width)], node);
        VECTOR_PUSH(self->nodes, node);
    }
}

/* The hash of leaves `first` up to `end`, and then `last` if there is one. The RFC splits a list
 * at its largest power of two, so its hash joins whole subtrees from the right. */
static digest_t range_hash(merkle_source_t *source, void *context, uint64_t first, uint64_t end,
                           const digest_t *last)
{
    digest_t hash = last ? *last : (digest_t){0};

    for (bool begun = last; end > first; begun = true) {
        uint64_t width = 1ULL << __builtin_ctzll(end - first);
        digest_t subtree = source(context, subtree_place(end, width));

        hash = begun ? parent_of(subtree, hash) : subtree;
        end -= width;
    }
    return hash;
}

static digest_t node_in_memory(void *nodes, uint64_t place)
{
    return ((const digest_t *)nodes)[place];
}

digest_t merkle_root(const merkle_tree_t *self, const digest_t *last)
{
    struct sha256_ctx nothing;

    if (self->leaves || last)
        return range_hash(node_in_memory, self->nodes.at, 0, self->leaves, last);
    sha256_init(&nothing);
    return hash_end(&nothing);
}

/* The first leaf of the sibling of the subtree of that width which holds leaf `index`. */
static uint64_t sibling_start(uint64_t index, uint64_t width)
{
    return (index ^ width) & ~(width - 1);
}

void merkle_prove(merkle_source_t *source, void *context, uint64_t leaves, uint64_t index,
                  merkle_proof_t *proof)
{
    proof->count = 0;
    for (uint64_t width = 1; width < leaves; width *= 2) {
        uint64_t first = sibling_start(index, width);

        if (first < leaves)
            proof->path[proof->count++] =
                range_hash(source, context, first, MIN(first + width, leaves), NULL);
    }
}

bool merkle_verify(const digest_t *root, uint64_t leaves, uint64_t index, digest_t leaf,
                   const digest_t *path, size_t count)
{
    digest_t hash = leaf;
    size_t used = 0;

    for (uint64_t width = 1; width < leaves; width *= 2) {
        if (sibling_start(index, width) >= leaves)
            continue;
        if (used == count)
            return false;
        hash = index & width ? parent_of(path[used], hash) : parent_of(hash, path[used]);
        used++;
    }
    return index < leaves && used == count && memcmp(&hash, root, sizeof hash) == 0;
}
