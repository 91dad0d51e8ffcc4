/* Lengths that no schedule can beat. */
#pragma once

#include "client/plan/graph.h"

/* A task must start `tail` before the end, and may be done `tail - time` before it. */
typedef struct {
    double before_end;
    uint32_t task;
    int change; /* in the number of tasks that must be running: 1 or -1 */
} deadline_t;

typedef struct {
    double length;
    double *tails[2];         /* by direction and task: the least time from its start to the end */
    deadline_t *deadlines[2]; /* two a task, in the order of time */
} bounds_t;

bounds_t bounds_new(const graph_t *graph);
void bounds_clear(bounds_t *bounds);

/* For each task, a row of bits that marks its descendants. */
typedef struct {
    uint64_t *bits;
    size_t words; /* a row */
} closure_t;

closure_t closure_new(const graph_t *graph, direction_t direction);

static inline bool bits_have(const uint64_t *bits, uint32_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

static inline void bits_flip(uint64_t *bits, uint32_t index)
{
    bits[index / 64] ^= UINT64_C(1) << index % 64;
}
