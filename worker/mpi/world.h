/* The ranks of one MPI program, as one of them knows them. Nothing in worker/mpi is ever freed
 * unless it could pile up, since it all lasts as long as the process. */
#pragma once

#include "common/base/mem.h"
#include "common/config/keys.h"

/* The ranks on one worker, which may share memory. */
typedef struct {
    uint32_t first, count;
    char *name; /* unlike any other's */
} world_node_t;

typedef struct {
    uint32_t rank, size, node;
    VECTOR(world_node_t) nodes;
    key_pair_t keys;
    const char *hub; /* HOST:PORT */
    char *name;      /* the same for all ranks, and new with each start */
} world_t;

typedef VECTOR(char *) variables_t;

/* From the first three arguments of rank.h, and the secret. */
bool world_parse(world_t *self, char **arguments, const char *secret);

static inline const world_node_t *world_own_node(const world_t *self)
{
    return &self->nodes.at[self->node];
}

/* Takes NAME=VALUE. Without `replaces`, one that is set already stays. */
void variables_put(variables_t *self, bool replaces, const char *format, ...) PRINTF_LIKE(3, 4);

/* NULL if it is not set. */
const char *variables_get(const variables_t *self, const char *name);

/* A line on the task's stderr. */
void world_say(const world_t *self, const char *format, ...) PRINTF_LIKE(2, 3);
