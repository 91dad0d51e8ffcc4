/* Large files that have lost their names. Freeing one at once would hold up the slot's next task,
 * so their space goes back a step at a time. */
#pragma once

#include "common/base/limits.h"

#include <stdbool.h>
#include <stddef.h>

#define DELETER_STEP (32 * MIB)
#define DELETER_FILES 16

/* Starts as all zeroes. */
typedef struct {
    int fds[DELETER_FILES];
    size_t count;
} deleter_t;

/* Holds on to a file that is about to be removed, if it can. */
void deleter_hold(deleter_t *self, int top, const char *path);

/* False if nothing was left to do. A file that still has a name is let go as it is. */
bool deleter_step(deleter_t *self);
void deleter_finish(deleter_t *self);
