/* What all algorithms share: the best schedule so far, the bound, and when to stop. */
#pragma once

#include "client/plan/bounds.h"
#include "client/plan/engine.h"

#define ENDLESS UINT64_MAX

typedef struct {
    const graph_t *graph;
    const plan_options_t *options;
    bounds_t bounds;
    engine_t engine;
    schedule_t best; /* always FORWARD */
    schedule_t trial;
    uint64_t random;
    uint64_t effort, next_question;
    uint64_t turn_ends; /* the effort at which the running algorithm must return */
    bool is_stopped;
} search_t;

search_t search_new(const graph_t *graph, const plan_options_t *options);
void search_clear(search_t *search);

/* Keeps a copy if it is the best so far. */
void search_offer(search_t *search, const schedule_t *schedule);

/* Runs the engine and offers the result. */
void search_run(search_t *search, const rule_t *rule, schedule_t *schedule);

/* False once the best schedule meets the bound, or the caller or the turn says to stop. */
bool search_goes_on(search_t *search);

/* The greatest length that would be an improvement. */
static inline double search_target(const search_t *search)
{
    double length = search->best.length;

    return MIN(length * (1 - TOLERANCE), length - search->graph->grain * (1 - 1e-3));
}

static inline bool search_is_solved(const search_t *search)
{
    return search->best.length <= search->bounds.length * (1 + TOLERANCE);
}

static inline void search_note_proof(search_t *search)
{
    search->bounds.length = search->best.length;
}

/* From 0 up to, but not, 1. */
static inline double search_fraction(search_t *search)
{
    search->random = search->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(search->random >> 24) * 0x1p-40;
}

static inline uint32_t search_below(search_t *search, uint32_t count)
{
    return (uint32_t)(search_fraction(search) * count);
}

/* How much worse a step may be, at that temperature. */
static inline double search_leeway(search_t *search, double temperature)
{
    return -temperature * log(1 - search_fraction(search));
}
