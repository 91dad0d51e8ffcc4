/* What a message costs between each two processors. It takes the fewest hops; among such routes the
 * one with the best rates, and then the least contention. */
#include "client/plan/graph.h"

static double sender_startup(const plan_machine_t *machine, uint32_t sender)
{
    return machine->message_startups ? machine->message_startups[sender] : 0;
}

static bool is_cheaper(route_t a, route_t b)
{
    return a.per_unit < b.per_unit || (a.per_unit == b.per_unit && a.fixed < b.fixed);
}

/* A table of single hops, in which a pair without a link has an infinite per_unit. */
static route_t *tabulate_links(const plan_machine_t *machine)
{
    size_t count = machine->processors;
    route_t *hops = NEW_ARRAY(route_t, count * count);

    for (size_t i = 0; i < count * count; i++)
        hops[i].per_unit = INFINITY;
    for (size_t i = 0; i < machine->link_count; i++) {
        const plan_link_t *link = &machine->links[i];
        route_t hop = {1 / (link->rate ?: machine->rate ?: 1), link->cost};

        if (is_cheaper(hop, hops[link->a * count + link->b]))
            hops[link->a * count + link->b] = hops[link->b * count + link->a] = hop;
    }
    return hops;
}

/* Breadth first. Returns a processor that the sender cannot reach, or NONE. */
static uint32_t find_routes(const plan_machine_t *machine, const route_t *hops, uint32_t sender,
                            route_t *routes)
{
    uint32_t count = machine->processors, reached = 1, missed = NONE;
    uint32_t *queue = NEW_ARRAY(uint32_t, count), *depth = NEW_ARRAY(uint32_t, count);

    queue[0] = sender;
    depth[sender] = 1;
    for (uint32_t i = 0; i < reached; i++)
        for (uint32_t from = queue[i], to = 0; to < count; to++) {
            route_t hop = hops[from * count + to];

            if (isinf(hop.per_unit))
                continue;

            route_t route = {routes[from].per_unit + hop.per_unit,
                             routes[from].fixed + hop.fixed + sender_startup(machine, sender)};

            if (!depth[to]) {
                depth[to] = depth[from] + 1;
                queue[reached++] = to;
                routes[to] = route;
            } else if (depth[to] == depth[from] + 1 && is_cheaper(route, routes[to])) {
                routes[to] = route;
            }
        }
    for (uint32_t to = count; to--;)
        if (!depth[to])
            missed = to;
    free(queue);
    free(depth);
    return missed;
}

static void summarise(graph_t *graph, const route_t *routes, size_t count)
{
    route_t least = routes[0], sum = {0};

    graph->has_equal_routes = true;
    for (size_t i = 0; i < count; i++) {
        graph->has_equal_routes &=
            routes[i].per_unit == routes[0].per_unit && routes[i].fixed == routes[0].fixed;
        least =
            (route_t){MIN(least.per_unit, routes[i].per_unit), MIN(least.fixed, routes[i].fixed)};
        sum = (route_t){sum.per_unit + routes[i].per_unit, sum.fixed + routes[i].fixed};
    }
    graph->least_route = least;
    graph->mean_route =
        graph->has_equal_routes ? least : (route_t){sum.per_unit / count, sum.fixed / count};
}

static bool route_over_links(graph_t *graph, fault_t *fault)
{
    const plan_machine_t *machine = &graph->problem->machine;
    size_t count = graph->processors;
    uint32_t missed = NONE;

    if (count > PLAN_LINKED_PROCESSORS_LIMIT)
        return fault_set(fault, FAULT_INPUT, "a machine with links may have %d processors at most",
                         PLAN_LINKED_PROCESSORS_LIMIT);

    route_t *hops = tabulate_links(machine);

    graph->routes = NEW_ARRAY(route_t, count * count);
    for (uint32_t sender = 0; sender < count && missed == NONE; sender++)
        missed = find_routes(machine, hops, sender, graph->routes + sender * count);
    free(hops);
    return missed == NONE ||
           fault_set(fault, FAULT_INPUT,
                     "no chain of links joins processors 0 and %u: add a link, or leave out "
                     "'links' to join every pair",
                     missed);
}

bool routes_build(graph_t *graph, fault_t *fault)
{
    const plan_machine_t *machine = &graph->problem->machine;
    uint32_t count = graph->processors;
    VECTOR(route_t) all = {0};

    if (machine->links && !route_over_links(graph, fault))
        return false;
    for (uint32_t from = 0; from < count && count > 1; from++) {
        if (!graph->routes)
            VECTOR_PUSH(all, (route_t){1 / (machine->rate ?: 1), sender_startup(machine, from)});
        for (uint32_t to = 0; graph->routes && to < count; to++)
            if (to != from)
                VECTOR_PUSH(all, graph->routes[from * count + to]);
    }
    if (!all.count)
        VECTOR_PUSH(all, (route_t){0});
    summarise(graph, all.at, all.count);
    free(all.at);
    return true;
}
