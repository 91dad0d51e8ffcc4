/* Plans a graph of tasks on unequal processors with communication costs. Nothing here does I/O or
 * reads a clock: a search ends when the caller's should_stop says so. See docs/planner.md. */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"

#include <stdint.h>

#define PLAN_TASKS_LIMIT 10000000
#define PLAN_EDGES_LIMIT 100000000
#define PLAN_PROCESSORS_LIMIT 65536
#define PLAN_LINKED_PROCESSORS_LIMIT 512
#define PLAN_VALUE_LIMIT 1e18

typedef struct {
    const char *name;
    double work;
    const double *times; /* one a processor; if NULL, work / speed + process start-up */
} plan_task_t;

typedef struct {
    uint32_t from, to; /* indexes of tasks */
    double data;
} plan_edge_t;

typedef struct {
    uint32_t a, b;
    double rate; /* 0 for the machine's */
    double cost; /* of contention: added to each message that crosses the link */
} plan_link_t;

typedef struct {
    uint32_t processors;
    double rate; /* 0 means 1; INFINITY makes data free */
    /* One a processor. NULL gives speeds of 1 and start-ups of 0. */
    const double *speeds, *message_startups, *process_startups;
    const plan_link_t *links; /* if NULL, every pair is one hop apart */
    size_t link_count;
} plan_machine_t;

/* All zeroes is an empty one. Its numbers must be from 0 to PLAN_VALUE_LIMIT, and speeds above 0.
 */
typedef struct {
    VECTOR(plan_task_t) tasks;
    VECTOR(plan_edge_t) edges;
    plan_machine_t machine;
    arena_t arena; /* for whatever the rest points to */
} plan_problem_t;

void plan_problem_clear(plan_problem_t *problem);

typedef struct {
    const char *algorithm; /* NULL for "auto" */
    uint64_t seed;
    /* Asked about every 100 us of a search. `effort` counts the steps so far, and is the same on
     * any machine. If NULL, nothing searches beyond its first schedule. */
    bool (*should_stop)(void *context, uint64_t effort);
    void *context;
} plan_options_t;

typedef struct {
    uint32_t processor;
    double start, end;
    double priority; /* the longest path from its start to the exit, communication counted */
} plan_placement_t;

typedef struct {
    double length, lower_bound;
    bool is_optimal;
    plan_placement_t *placements; /* by task */
    uint32_t *order; /* the tasks by start, each after its parents: the order to dispatch them in */
    VECTOR(uint32_t) critical_path; /* the longest chain of edges, as the tasks are placed */
} plan_t;

/* Fails on a cycle, an unknown algorithm, or a graph outside that algorithm's class. */
bool plan_solve(const plan_problem_t *problem, const plan_options_t *options, plan_t *plan,
                fault_t *fault);
void plan_clear(plan_t *plan);

/* From 0; NULL past the last. */
const char *plan_algorithm_name(size_t index);
