/* A schedule as the algorithms hold it. */
#pragma once

#include "client/plan/graph.h"

typedef struct {
    direction_t direction;
    double length;
    uint32_t *processor; /* by task, as are the times */
    double *start, *end;
    uint32_t *order; /* parents first */
} schedule_t;

schedule_t schedule_new(const graph_t *graph);
void schedule_clear(schedule_t *schedule);
void schedule_copy(const graph_t *graph, schedule_t *to, const schedule_t *from);

/* Puts `order` in the order of time. */
void schedule_sort(const graph_t *graph, schedule_t *schedule);

/* Works out the times from `processor` and `order`: each task as early as it can be, after those
 * before it on its processor. */
void schedule_retime(const graph_t *graph, schedule_t *schedule);

/* Makes it one of the other direction, no longer than it was. */
void schedule_turn(const graph_t *graph, schedule_t *schedule);

static inline void schedule_swap(schedule_t *a, schedule_t *b)
{
    schedule_t held = *a;

    *a = *b;
    *b = held;
}

/* When all of the task's data can be on that processor. */
static inline double schedule_arrival(const graph_t *graph, const schedule_t *schedule,
                                      uint32_t task, uint32_t processor)
{
    double latest = 0;

    EACH_PARENT (arc, graph, schedule->direction, task) {
        double arrival =
            schedule->end[arc->task] + graph_delay(graph, schedule->direction, arc->data,
                                                   schedule->processor[arc->task], processor);

        latest = MAX(latest, arrival);
    }
    return latest;
}

/* Starts the task on its processor, which is free from `free_at`, and returns its end. */
static inline double schedule_append(const graph_t *graph, schedule_t *schedule, uint32_t task,
                                     double free_at)
{
    uint32_t processor = schedule->processor[task];
    double arrival = schedule_arrival(graph, schedule, task, processor);

    schedule->start[task] = MAX(free_at, arrival);
    return schedule->end[task] = schedule->start[task] + graph_time(graph, task, processor);
}
