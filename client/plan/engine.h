/* List scheduling: take a task whose parents are placed, place it, and go on. */
#pragma once

#include "client/plan/heap.h"
#include "client/plan/schedule.h"
#include "client/plan/timeline.h"

typedef struct {
    direction_t direction;
    const double *priority; /* the greatest first */

    /* Take the task that can start first, so that priority only breaks ties and no processor idles
     * by choice. Otherwise the task of most priority goes where it ends first, in a gap if it fits,
     * and the fields below count. */
    bool takes_earliest;

    const uint32_t *processor; /* if not NULL, where each task must go */

    /* A schedule of the other direction knows where each task's children ran, and how long the rest
     * took from there. That time is added, by this weight, to the end on each processor. */
    const schedule_t *guide;
    double guide_weight;
} rule_t;

/* Tasks whose parents are placed, for one processor or for any. */
typedef struct {
    heap_t awaiting_data, startable;
} line_up_t;

typedef struct {
    const graph_t *graph;
    const rule_t *rule;
    schedule_t *schedule;
    uint32_t *waiting; /* by task: its parents not yet placed; NONE once it is */
    timeline_t *lines;
    gap_t *gaps;
    heap_t ready;
    line_up_t *line_ups; /* by processor, and then the one for any */
} engine_t;

engine_t engine_new(const graph_t *graph);
void engine_clear(engine_t *engine);
void engine_run(engine_t *engine, const rule_t *rule, schedule_t *schedule);
