/* Which other worker may fetch which file from this one: the manager's Serves that have not run
 * out. */
#pragma once

#include "common/config/keys.h"
#include "common/task/cache_entry.h"

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

typedef struct grant {
    curve_key_t key;
    digest_t name; /* of the cache entry */
    uint64_t job;
    uint64_t database; /* these two say whose the entry is */
    uint32_t owner;
    int64_t ends_at;
    RB_ENTRY(grant) node;
    TAILQ_ENTRY(grant) by_age;
} grant_t;

typedef struct {
    RB_HEAD(grant_tree, grant) tree;
    TAILQ_HEAD(, grant) by_age;
} grants_t;

RB_PROTOTYPE(grant_tree, grant, node, grant_order)

void grants_init(grants_t *self);

/* Forgets those that have run out by then. */
void grants_expire(grants_t *self, int64_t now);

void grants_add(grants_t *self, uint64_t database, const Pb__Serve *serve, int64_t now);
bool grants_know_key(grants_t *self, const curve_key_t *key, int64_t now);
const grant_t *grants_find(grants_t *self, const curve_key_t *key, const Pb__FileRef *file,
                           int64_t now);
