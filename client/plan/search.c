#include "client/plan/search.h"

#define EFFORT_BETWEEN_QUESTIONS 30000
#define EFFORT_OF_PLACING 12

search_t search_new(const graph_t *graph, const plan_options_t *options)
{
    return (search_t){.graph = graph,
                      .options = options,
                      .bounds = bounds_new(graph),
                      .engine = engine_new(graph),
                      .best = schedule_new(graph),
                      .trial = schedule_new(graph),
                      .random = options->seed * UINT64_C(0x9E3779B97F4A7C15),
                      .turn_ends = ENDLESS};
}

void search_clear(search_t *search)
{
    bounds_clear(&search->bounds);
    engine_clear(&search->engine);
    schedule_clear(&search->best);
    schedule_clear(&search->trial);
}

void search_offer(search_t *search, const schedule_t *schedule)
{
    if (schedule->length >= search->best.length * (1 - TOLERANCE))
        return;
    schedule_copy(search->graph, &search->best, schedule);
    if (schedule->direction == BACKWARD)
        schedule_turn(search->graph, &search->best);
}

void search_run(search_t *search, const rule_t *rule, schedule_t *schedule)
{
    const graph_t *graph = search->graph;
    uint64_t tried = rule->processor ? 1 : graph->processors;

    engine_run(&search->engine, rule, schedule);
    search->effort += graph->tasks * (EFFORT_OF_PLACING + 2 * tried) +
                      graph->size * (2 + (graph->has_equal_routes ? 0 : tried));
    search_offer(search, schedule);
}

bool search_goes_on(search_t *search)
{
    const plan_options_t *options = search->options;

    if (!search->is_stopped && search->effort >= search->next_question) {
        search->next_question = search->effort + EFFORT_BETWEEN_QUESTIONS;
        search->is_stopped =
            !options->should_stop || options->should_stop(options->context, search->effort);
    }
    return !search->is_stopped && search->effort < search->turn_ends && !search_is_solved(search);
}
