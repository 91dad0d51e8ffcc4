#include "client/plan/bounds.h"

#include "client/plan/heap.h"

/* Up to here each task's descendants are weighed, which takes quadratic time. */
#define DESCENDANTS_TASKS_LIMIT 1200
/* The steps to spend on sets of tasks that cannot start before some time. */
#define LATE_SETS_EFFORT 1000000

closure_t closure_new(const graph_t *graph, direction_t direction)
{
    size_t words = (graph->tasks + 63) / 64;
    uint64_t *bits = NEW_ARRAY(uint64_t, words * graph->tasks);

    for (uint32_t i = 0; i < graph->tasks; i++) {
        uint32_t task = graph_from_exit(graph, direction, i);
        uint64_t *row = bits + task * words;

        EACH_CHILD (arc, graph, direction, task) {
            if (bits_have(row, arc->task))
                continue;
            bits_flip(row, arc->task);
            for (size_t word = 0; word < words; word++)
                row[word] |= bits[arc->task * words + word];
        }
    }
    return (closure_t){bits, words};
}

static double round_up(const graph_t *graph, double length)
{
    return graph->grain ? graph->grain * ceil(length / graph->grain * (1 - TOLERANCE)) : length;
}

static int compare_deadlines(const void *left, const void *right)
{
    const deadline_t *a = left, *b = right;

    return (a->before_end < b->before_end) - (a->before_end > b->before_end);
}

/* The least time for a set of tasks: what must be done by some time before the end has to fit on
 * the processors by then. */
static double span_of(const graph_t *graph, const deadline_t *deadlines, size_t count,
                      const uint64_t *members)
{
    double span = 0, work = 0, previous = 0;
    int running = 0;

    for (const deadline_t *deadline = deadlines; deadline < deadlines + count; deadline++) {
        if (!bits_have(members, deadline->task))
            continue;
        work += running * (previous - deadline->before_end);
        previous = deadline->before_end;
        running += deadline->change;
        span = MAX(span, previous + work / graph->processors);
    }
    return round_up(graph, span);
}

/* Each child either waits for a message or takes its turn on the task's own processor. */
static double span_of_children(const graph_t *graph, direction_t direction, const double *tails,
                               uint32_t task, heap_t *by_remote_tail)
{
    double best = INFINITY, local = 0, work = 0, least_rest = INFINITY;

    by_remote_tail->count = 0;
    EACH_CHILD (arc, graph, direction, task)
        heap_push(by_remote_tail, tails[arc->task] + route_delay(graph->least_route, arc->data),
                  arc->task);
    while (by_remote_tail->count && local < best) {
        best = MIN(best, MAX(local, by_remote_tail->at[0].key));

        uint32_t child = heap_pop(by_remote_tail);

        work += graph->least_time[child];
        least_rest = MIN(least_rest, tails[child] - graph->least_time[child]);
        local = MAX(local, MAX(tails[child], work + least_rest));
    }
    return MIN(best, local);
}

static void insert_last(deadline_t *deadlines, size_t last)
{
    deadline_t added = deadlines[last];

    for (; last && deadlines[last - 1].before_end < added.before_end; last--)
        deadlines[last] = deadlines[last - 1];
    deadlines[last] = added;
}

static void find_tails(const graph_t *graph, direction_t direction, bounds_t *bounds)
{
    double *tails = bounds->tails[direction] = NEW_ARRAY(double, graph->tasks);
    deadline_t *deadlines = bounds->deadlines[direction] = NEW_ARRAY(deadline_t, 2 * graph->tasks);
    closure_t closure = {0};
    heap_t heap = {0};
    size_t count = 0;

    if (graph->tasks <= DESCENDANTS_TASKS_LIMIT)
        closure = closure_new(graph, direction);
    for (uint32_t i = 0; i < graph->tasks; i++) {
        uint32_t task = graph_from_exit(graph, direction, i);
        double rest = span_of_children(graph, direction, tails, task, &heap);

        if (closure.bits)
            rest =
                fmax(rest, span_of(graph, deadlines, count, closure.bits + task * closure.words));
        tails[task] = rest + graph->least_time[task];
        deadlines[count++] = (deadline_t){tails[task], task, 1};
        deadlines[count++] = (deadline_t){rest, task, -1};
        if (closure.bits) {
            insert_last(deadlines, count - 2);
            insert_last(deadlines, count - 1);
        }
    }
    if (!closure.bits)
        qsort(deadlines, count, sizeof *deadlines, compare_deadlines);
    free(closure.bits);
    free(heap.at);
}

/* The tasks that cannot start before some time need their span after it. The deadlines of the other
 * direction list those times, the latest first. */
static double bound_by_late_sets(const graph_t *graph, const bounds_t *bounds,
                                 direction_t direction)
{
    size_t count = 2 * (size_t)graph->tasks, stride = 1 + count * graph->tasks / LATE_SETS_EFFORT;
    uint64_t *members = NEW_ARRAY(uint64_t, graph->tasks / 64);
    uint32_t left = graph->tasks;
    double bound = 0;

    for (size_t i = 0; i < count; i++) {
        const deadline_t *head = &bounds->deadlines[!direction][i];

        if (head->change > 0)
            continue;
        bits_flip(members, head->task);
        if (--left % stride == 0)
            bound = fmax(bound, head->before_end +
                                    span_of(graph, bounds->deadlines[direction], count, members));
    }
    free(members);
    return bound;
}

/* Any weights for the processors give a bound: the weighted mean of their loads. Weights by speed
 * make it exact for work that could be divided freely. */
static double bound_by_speeds(const graph_t *graph)
{
    double *weights = NEW_ARRAY(double, graph->processors), all_weights = 0, load = 0;

    for (uint32_t processor = 0; processor < graph->processors; processor++) {
        double total = 0;

        for (uint32_t task = 0; task < graph->tasks; task++)
            total += graph_time(graph, task, processor);
        weights[processor] = total > 0 ? 1 / total : 1;
        all_weights += weights[processor];
    }
    for (uint32_t task = 0; task < graph->tasks; task++) {
        double least = INFINITY;

        for (uint32_t processor = 0; processor < graph->processors; processor++)
            least = MIN(least, weights[processor] * graph_time(graph, task, processor));
        load += least;
    }
    free(weights);
    return round_up(graph, load / all_weights);
}

/* Of the k * processors + 1 longest tasks, some processor runs k + 1, one after another. */
static double bound_by_long_tasks(const graph_t *graph, const bounds_t *bounds)
{
    uint32_t *longest = indexes_by_falling(graph->least_time, graph->tasks);
    double *sums = NEW_ARRAY(double, graph->tasks), margins[2] = {INFINITY, INFINITY}, bound = 0;

    for (uint32_t i = 0; i < graph->tasks; i++) {
        double time = graph->least_time[longest[i]];

        sums[i + 1] = sums[i] + time;
        for (direction_t side = FORWARD; side <= BACKWARD; side++)
            margins[side] = MIN(margins[side], bounds->tails[side][longest[i]] - time);
        if (i % graph->processors == 0)
            bound = fmax(bound, margins[FORWARD] + margins[BACKWARD] + sums[i + 1] -
                                    sums[i - i / graph->processors]);
    }
    free(longest);
    free(sums);
    return bound;
}

bounds_t bounds_new(const graph_t *graph)
{
    bounds_t bounds = {0};

    find_tails(graph, FORWARD, &bounds);
    find_tails(graph, BACKWARD, &bounds);
    bounds.length = fmax(bound_by_late_sets(graph, &bounds, FORWARD),
                         bound_by_late_sets(graph, &bounds, BACKWARD));
    bounds.length = fmax(bounds.length, bound_by_long_tasks(graph, &bounds));
    if (!graph->has_equal_processors)
        bounds.length = fmax(bounds.length, bound_by_speeds(graph));
    return bounds;
}

void bounds_clear(bounds_t *bounds)
{
    for (direction_t direction = FORWARD; direction <= BACKWARD; direction++) {
        free(bounds->tails[direction]);
        free(bounds->deadlines[direction]);
    }
}
