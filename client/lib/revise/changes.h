/* What differs between a job's files and environment, and this machine's now. Nothing is sent. */
#pragma once

#include "client/lib/revise/revision.h"

/* All zeroes is empty. Many jobs may have one environment, which is looked through once. */
typedef struct {
    arena_t arena;
    bool gave_up; /* the manager is away, or the caller has interrupted */
    VECTOR(struct looked_through {
        const char *path;
        int64_t changed;
    }) folders;
} changes_t;

/* A list in words, in the arena; NULL if nothing differs, or if it cannot be told. */
const char *changes_find(changes_t *self, jm_t *jm, jm_job_t job);
void changes_free(changes_t *self);
