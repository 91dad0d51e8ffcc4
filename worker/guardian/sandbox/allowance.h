/* Keeps all of a worker's tasks together within its scratch space and, where no cgroup does that,
 * its memory. Each guardian measures its own task now and then, and writes that in a table which
 * they all map. When the sum is too much, the task that has the most is ended. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"

struct guardian;

/* Starts as all zeroes. */
typedef struct {
    struct usage *table; /* NULL if there is nothing to keep to */
    int64_t look_at;
    bool was_over;
    fault_t excess; /* why the task was ended, if that needs words */
} allowance_t;

void allowance_open(struct guardian *guardian);

/* While a task runs, once `look_at` has come. Gives why it must end, or SUCCEEDED. */
Pb__Reason allowance_look(struct guardian *guardian, int64_t now);

/* When its processes are gone. */
void allowance_release(struct guardian *guardian);
