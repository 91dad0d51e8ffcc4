/* Decides whether a link among the attached files stays one on a worker, and where it leads there.
 * Places are as in gather.h. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>

/* A file or folder that is attached with all that is in it, but for what is excluded. */
typedef struct {
    const char *place, *real; /* both count from the root */
} attached_tree_t;

typedef VECTOR(attached_tree_t) attached_trees_t;

/* Does nothing if `source` leads nowhere. */
void attached_trees_add(attached_trees_t *self, arena_t *arena, const char *place,
                        const char *source);

/* The place of an absolute path without links, if it is in one of the trees; else NULL. */
char *attached_trees_place(const attached_trees_t *self, arena_t *arena, const char *real);

/* The target for a link at `place` that stands for the folder `source`, if that is one of the trees
 * and has another place; else NULL. */
char *link_target_for_folder(const attached_trees_t *trees, arena_t *arena, const char *place,
                             const char *source);

/* The target on a worker for the link `source`, whose target here is `text`. NULL if what it leads
 * to has to travel. */
char *link_target_choose(const attached_trees_t *trees, arena_t *arena, const char *place,
                         const char *source, char *text, bool *networked);
