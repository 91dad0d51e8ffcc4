/* RFC 9162's Merkle Tree Hash and inclusion proofs (section 2.1), with SHA-256. No I/O. */
#pragma once

#include "common/base/mem.h"

#include <nettle/sha2.h>
#include <stdbool.h>
#include <stdint.h>

#define DIGEST_SIZE 32
#define MERKLE_DEPTH_LIMIT 64

typedef struct {
    uint8_t bytes[DIGEST_SIZE];
} digest_t;

/* For a leaf that comes in parts: go on with sha256_update. */
void merkle_leaf_begin(struct sha256_ctx *hash);
digest_t merkle_leaf(const void *data, size_t size);

/* The hash of each subtree whose leaves number a power of two, in the order that they were
 * completed. Starts as all zeroes; free(nodes.at) releases it. */
typedef struct {
    VECTOR(digest_t) nodes;
    uint64_t leaves;
} merkle_tree_t;

void merkle_add(merkle_tree_t *self, digest_t leaf);

/* How many nodes that many leaves have, which is also the place of the next leaf among them. */
uint64_t merkle_node_count(uint64_t leaves);

/* Of the tree's leaves and then `last`, unless that is NULL. */
digest_t merkle_root(const merkle_tree_t *self, const digest_t *last);

typedef struct {
    digest_t path[MERKLE_DEPTH_LIMIT]; /* from the leaf up */
    size_t count;
} merkle_proof_t;

/* Gives one of a tree's nodes, from wherever they are kept. */
typedef digest_t merkle_source_t(void *context, uint64_t place);

void merkle_prove(merkle_source_t *source, void *context, uint64_t leaves, uint64_t index,
                  merkle_proof_t *proof);

/* Whether `path` leads from that leaf to the root. */
bool merkle_verify(const digest_t *root, uint64_t leaves, uint64_t index, digest_t leaf,
                   const digest_t *path, size_t count);
