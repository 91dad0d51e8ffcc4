/* Which tasks of a job have given what under each name. No I/O. */
#pragma once

#include "client/lib/fetch/delivery.h"

#include <bsd/sys/tree.h>

/* One content under one name. A task that starts with it and changes it makes the next version. */
typedef struct version {
    struct result_name *name;
    struct version *before;
    result_file_t *givers; /* a list */

    /* From placer.c. */
    size_t placed;         /* of its givers */
    const char *at;        /* where it is; NULL if it never had its name */
    bool is_ours;          /* it may leave its name again */
    const char *displaced; /* where what had the name before is, if anywhere */
    why_t kept;            /* why that stays there; WHY_NONE if it goes with the fetch */
} version_t;

typedef struct result_name {
    RB_ENTRY(result_name) node;
    const char *path;
    version_t *latest;
    bool contested; /* tasks disagree on it */
} result_name_t;

typedef RB_HEAD(result_names, result_name) result_names_t;

/* Sets the file's version, unless a task that is known already has carried on from it. Gives the
 * version that it is the first to disagree with, or NULL. */
version_t *versions_add(result_names_t *self, arena_t *arena, result_file_t *file);
