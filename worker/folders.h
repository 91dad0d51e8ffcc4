/* The worker's state folder, and the working folders in it. */
#pragma once

#include "worker/options.h"

typedef struct {
    char *state, *spool, *mapped, *cache, *scratch; /* absolute */
    int lock;                                       /* this process's alone, and holds its pid */
    int tasks_lock;                                 /* shared with its guardians */
} folders_t;

/* Makes and locks the state folder. */
bool folders_open(folders_t *self, const options_t *options, arena_t *arena, fault_t *fault);

/* False while an earlier workerd's tasks are still being killed. */
bool folders_lock_tasks(folders_t *self);

/* Empties the working folders. A `shared` worker's tasks may pass through them, and list none. */
void folders_prepare(const folders_t *self, bool shared);

/* Makes those that are missing again, and says whether it made any. */
bool folders_restore(folders_t *self, bool shared);
