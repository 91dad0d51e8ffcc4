/* The list schedulers differ only in the rule that they give the engine. */
#include "client/plan/algorithms.h"

#define PRIORITY_BITS 36

double *list_ranks(const graph_t *graph, direction_t direction)
{
    return graph_levels(graph, direction, graph->mean_time, graph->mean_route);
}

static double *priorities(const graph_t *graph, list_kind_t kind, direction_t direction)
{
    switch (kind) {
    case LIST_HLF:
        return graph_levels(graph, direction, NULL, (route_t){0});
    case LIST_LPF:
    case LIST_ETF:
        return graph_levels(graph, direction, graph->mean_time, (route_t){0});
    case LIST_LGCF:
        return graph_levels(graph, direction, graph->least_time, graph->mean_route);
    case LIST_LPTF:
        return mem_copy(graph->mean_time, graph->tasks * sizeof *graph->mean_time);
    default:
        return list_ranks(graph, direction);
    }
}

/* So that equal priorities tie, and the task that was given first goes first. */
static double without_rounding_errors(double value)
{
    int exponent;
    double fraction = frexp(value, &exponent);

    return ldexp(round(ldexp(fraction, PRIORITY_BITS)), exponent - PRIORITY_BITS);
}

void list_schedule(search_t *search, list_kind_t kind, direction_t direction)
{
    double *priority = priorities(search->graph, kind, direction);
    rule_t rule = {
        .direction = direction, .priority = priority, .takes_earliest = kind == LIST_ETF};

    for (uint32_t task = 0; task < search->graph->tasks; task++)
        priority[task] = without_rounding_errors(priority[task]);
    search_run(search, &rule, &search->trial);
    free(priority);
}
