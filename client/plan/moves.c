/* Small random changes to a schedule's order and processors. */
#include "client/plan/walk.h"

#define GROUP_LIMIT 12

static bool are_joined(const graph_t *graph, direction_t direction, uint32_t parent, uint32_t child)
{
    EACH_PARENT (arc, graph, direction, child)
        if (arc->task == parent)
            return true;
    return false;
}

/* Moves a task some way along the order, as far as its parents or children allow. */
static uint32_t shift(walk_t *walk, uint32_t place)
{
    search_t *search = walk->search;
    schedule_t *schedule = &walk->neighbour;
    const graph_t *graph = search->graph;
    uint32_t *order = schedule->order, task = order[place], at = place;
    uint32_t reach = 1 + search_below(search, 2 * graph->processors << search_below(search, 3));
    bool is_earlier = search_below(search, 2);
    uint32_t edge = is_earlier ? walk->from : walk->until - 1;

    for (; reach && at != edge; reach--) {
        uint32_t next = is_earlier ? at - 1 : at + 1;

        if (are_joined(graph, is_earlier ? schedule->direction : !schedule->direction, order[next],
                       task))
            break;
        order[at] = order[next];
        at = next;
    }
    order[at] = task;
    return MIN(at, place);
}

/* Often that of a parent or child, since only there does a message vanish. */
static uint32_t other_processor(search_t *search, const schedule_t *schedule, uint32_t task)
{
    const graph_t *graph = search->graph;
    direction_t side = search_below(search, 2);
    uint32_t degree = graph_degree(graph, side, task), own = schedule->processor[task];

    if (degree && search_below(search, 3)) {
        const adjacency_t *index = &graph->parents[side];
        uint32_t neighbour = index->arcs[index->first[task] + search_below(search, degree)].task;

        if (schedule->processor[neighbour] != own)
            return schedule->processor[neighbour];
    }
    return (own + 1 + search_below(search, graph->processors - 1)) % graph->processors;
}

/* Takes along some of the tasks that it talks to on its processor. */
static uint32_t move_group(walk_t *walk, uint32_t task, uint32_t to)
{
    search_t *search = walk->search;
    schedule_t *schedule = &walk->neighbour;
    const graph_t *graph = search->graph;
    uint32_t group[GROUP_LIMIT] = {task}, count = 1, from = schedule->processor[task];
    uint32_t most = 2 + search_below(search, GROUP_LIMIT - 1), first = walk->from;
    double earliest = schedule->start[task];

    schedule->processor[task] = to;
    for (uint32_t i = 0; i < count; i++)
        for (direction_t side = FORWARD; side <= BACKWARD; side++)
            EACH_PARENT (arc, graph, side, group[i])
                if (count < most && schedule->processor[arc->task] == from &&
                    walk->place[arc->task] >= walk->from && walk->place[arc->task] < walk->until &&
                    search_below(search, 3)) {
                    schedule->processor[arc->task] = to;
                    group[count++] = arc->task;
                    earliest = MIN(earliest, schedule->start[arc->task]);
                }
    while (schedule->processor[schedule->order[first]] != to ||
           schedule->start[schedule->order[first]] < earliest)
        first++;
    return first;
}

/* Two processors trade the tasks that they have in a stretch of the order. */
static void trade(schedule_t *schedule, uint32_t from, uint32_t until, uint32_t a, uint32_t b)
{
    for (uint32_t i = from; i < until; i++) {
        uint32_t *processor = &schedule->processor[schedule->order[i]];

        *processor = *processor == a ? b : *processor == b ? a : *processor;
    }
}

uint32_t move_apply(walk_t *walk, uint32_t place)
{
    search_t *search = walk->search;
    schedule_t *schedule = &walk->neighbour;
    const graph_t *graph = search->graph;
    uint32_t task = schedule->order[place], own = schedule->processor[task];
    uint32_t other = other_processor(search, schedule, task), kind = search_below(search, 10);
    uint32_t reach = 1 + search_below(search, 4 * graph->processors);

    if (kind < 2)
        return shift(walk, place);
    if (kind < 5) {
        schedule->processor[task] = other;
        return kind == 2 ? place : shift(walk, place);
    }
    if (kind == 5) {
        uint32_t partner = schedule->order[MIN(place + reach, walk->until - 1)];

        schedule->processor[task] = schedule->processor[partner];
        schedule->processor[partner] = own;
        return place;
    }
    if (kind < 8)
        return move_group(walk, task, other);
    trade(schedule, place, kind == 8 ? walk->until : MIN(place + reach, walk->until), own, other);
    return place;
}
