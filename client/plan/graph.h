/* A problem, checked and indexed for the algorithms. Each can also run BACKWARD, from the exit with
 * every edge turned round; the mirror of such a schedule is a schedule of the same length. */
#pragma once

#include "client/plan/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NONE UINT32_MAX
#define NEW_ARRAY(type, count) ((type *)mem_zeroed(((size_t)(count) + 1) * sizeof(type)))

/* Lengths within this share of each other are equal. */
#define TOLERANCE 1e-10

typedef enum {
    FORWARD,
    BACKWARD
} direction_t;

typedef struct {
    uint32_t task;
    double data;
} arc_t;

typedef struct {
    uint32_t *first; /* by task, and one more */
    arc_t *arcs;
} adjacency_t;

/* A message takes data * per_unit + fixed. */
typedef struct {
    double per_unit, fixed;
} route_t;

typedef struct {
    const plan_problem_t *problem;
    uint32_t tasks, processors;
    size_t size;            /* tasks and edges */
    adjacency_t parents[2]; /* by direction */
    uint32_t *sorted;       /* parents first */
    uint32_t *position;     /* in `sorted` */
    double *least_time, *mean_time;
    route_t *routes; /* by sender and receiver; NULL without links */
    route_t least_route, mean_route;
    bool has_equal_processors, has_equal_routes, has_free_edges;
    double grain; /* some best schedule's length is a multiple of this; 0 if none is known */
} graph_t;

// NOLINTBEGIN(bugprone-macro-parentheses): `arc` is a name to declare.
#define EACH_PARENT(arc, graph, direction, of)                                                     \
    for (const arc_t *                                                                             \
             arc = (graph)->parents[direction].arcs + (graph)->parents[direction].first[of],       \
            *arc##_end = arc + graph_degree(graph, direction, of);                                 \
         (arc) < arc##_end; (arc)++)
// NOLINTEND(bugprone-macro-parentheses)
#define EACH_CHILD(arc, graph, direction, of) EACH_PARENT (arc, graph, !(direction), of)

/* Clear the graph whether or not this succeeds. */
bool graph_build(graph_t *graph, const plan_problem_t *problem, fault_t *fault);
void graph_clear(graph_t *graph);

/* Fills in what the graph says of routes. */
bool routes_build(graph_t *graph, fault_t *fault);

/* For each task the longest path from its start to the exit. Without `times` a task counts 1. */
double *graph_levels(const graph_t *graph, direction_t direction, const double *times,
                     route_t route);

/* The numbers below `count`, by falling key. */
uint32_t *indexes_by_falling(const double *keys, uint32_t count);

/* How many parents. */
static inline uint32_t graph_degree(const graph_t *graph, direction_t direction, uint32_t task)
{
    return graph->parents[direction].first[task + 1] - graph->parents[direction].first[task];
}

/* The task at that index of an order that has children first. */
static inline uint32_t graph_from_exit(const graph_t *graph, direction_t direction, uint32_t index)
{
    return graph->sorted[direction == FORWARD ? graph->tasks - 1 - index : index];
}

/* Whether it makes no difference where a task runs. */
static inline bool graph_is_plain(const graph_t *graph)
{
    return graph->has_equal_processors && graph->has_free_edges;
}

static inline double problem_time(const plan_problem_t *problem, uint32_t task, uint32_t processor)
{
    const plan_machine_t *machine = &problem->machine;
    const plan_task_t *own = &problem->tasks.at[task];

    if (own->times)
        return own->times[processor];
    return (machine->speeds ? own->work / machine->speeds[processor] : own->work) +
           (machine->process_startups ? machine->process_startups[processor] : 0);
}

static inline double graph_time(const graph_t *graph, uint32_t task, uint32_t processor)
{
    return graph->has_equal_processors ? graph->least_time[task]
                                       : problem_time(graph->problem, task, processor);
}

static inline double route_delay(route_t route, double data)
{
    return data * route.per_unit + route.fixed;
}

/* From a parent's processor to its child's, as that direction sees them. */
static inline double graph_delay(const graph_t *graph, direction_t direction, double data,
                                 uint32_t from, uint32_t to)
{
    if (graph->has_equal_routes)
        return (from != to) * route_delay(graph->least_route, data);
    if (from == to)
        return 0;

    uint32_t sender = direction == FORWARD ? from : to, receiver = direction == FORWARD ? to : from;

    if (graph->routes)
        return route_delay(graph->routes[sender * graph->processors + receiver], data);
    return data * graph->least_route.per_unit + graph->problem->machine.message_startups[sender];
}
