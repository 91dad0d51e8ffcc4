/* Large files that have lost their names. Freeing one at once would hold up the slot's next task,
 * so their space goes back a step at a time. */
#pragma once

#include "common/limits.h"

#include <stdbool.h>
#include <stddef.h>

#define SHREDDER_STEP (32 * MIB)
#define SHREDDER_FILES 16

/* Starts as all zeroes. */
typedef struct {
    int fds[SHREDDER_FILES];
    size_t count;
} shredder_t;

/* Holds on to a file that is about to be removed, if it can. */
void shredder_hold(shredder_t *self, int top, const char *path);

/* False if nothing was left to do. A file that still has a name is let go as it is. */
bool shredder_step(shredder_t *self);
void shredder_finish(shredder_t *self);
