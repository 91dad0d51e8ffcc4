/* A schedule that the local searches change by small moves. Moves stay within a window of its
 * order. What comes before is fixed, and what comes after is known by its length, so the cost of a
 * move does not grow with the graph. */
#pragma once

#include "client/plan/search.h"

typedef struct {
    search_t *search;
    schedule_t current;
    schedule_t neighbour; /* differs only in the window */
    double cost;          /* the length, softened so that changes off the critical path count too */
    uint32_t from, until; /* the window */

    schedule_t mirror;    /* of `current` before the sweep: its ends are times to the exit */
    uint32_t *place;      /* by task: in the order, when the window was opened */
    VECTOR(double) rests; /* by task of the window and processor: the time after its end */
    double *free_before;  /* by processor */
    double *needed_after; /* by processor */
    double *free_at;
} walk_t;

/* Starts from the best schedule, with a window on all of it. */
walk_t walk_new(search_t *search);
void walk_clear(walk_t *walk);

/* Packs `current` in the other direction, which closes gaps and frees moves that were blocked. The
 * window is then on all of it. */
void walk_turn(walk_t *walk);

/* A sweep's windows go from the start of the order to its end, and a turn ends it. */
void walk_begin_sweep(walk_t *walk);
void walk_open_window(walk_t *walk, uint32_t from, uint32_t until);

/* Makes a neighbour by a move at that place in the order, and gives its cost, or INFINITY as soon
 * as that is sure to pass `limit`. */
double walk_try(walk_t *walk, uint32_t place, double limit);

/* Goes to a neighbour. */
void walk_step(walk_t *walk, schedule_t *neighbour, double cost);

/* Changes the neighbour's order and processors around that place, and leaves its times stale.
 * Returns the first place whose times may change. */
uint32_t move_apply(walk_t *walk, uint32_t place);
