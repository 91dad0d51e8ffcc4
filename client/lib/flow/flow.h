/* What is behind a jm_flow_t. */
#pragma once

#include "client/lib/connection/error.h"
#include "common/base/arena.h"

typedef enum {
    WAIT_SUCCESS,
    WAIT_EACH,
    WAIT_END,
    WAIT_KINDS,
} wait_kind_t;

/* The job option for each kind. */
extern const char *const WAIT_OPTIONS[WAIT_KINDS];

typedef struct {
    wait_kind_t kind;
    const char *name;
    size_t step;
    uint32_t task; /* 0 for the whole step */
    unsigned line;
} wait_t;

typedef struct {
    jm_step_t shown;
    unsigned line;
    jm_spec_t *spec;
    VECTOR(wait_t) waits;
    bool has_preference;
    double time; /* of one task at speed 1, once flow_plan.c has found it */
} step_t;

typedef struct jm_flow {
    const char *path, *name;
    const char *group; /* new for each run, unless the file names one */
    VECTOR(step_t) steps;
    size_t *order;       /* as in the file, but each after those that it waits for */
    size_t *queue_order; /* NULL until it is prepared */
    const char *place;   /* in the file, for a message about what is being read */
    bool was_submitted;
    const char *remains;
    arena_t arena;
} flow_t;

/* Messages name this line of the file from now on. */
void flow_point_at(flow_t *flow, unsigned line);
