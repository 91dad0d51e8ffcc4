#include "client/plan/graph.h"

#define CYCLE_NAMES_SHOWN 12
#define EXACT_INTEGER_LIMIT 0x1p52

void plan_problem_clear(plan_problem_t *problem)
{
    free(problem->tasks.at);
    free(problem->edges.at);
    arena_clear(&problem->arena);
    *problem = (plan_problem_t){0};
}

static adjacency_t index_parents(const plan_problem_t *problem, direction_t direction)
{
    adjacency_t index = {NEW_ARRAY(uint32_t, problem->tasks.count + 1),
                         NEW_ARRAY(arc_t, problem->edges.count)};
    const plan_edge_t *edges = problem->edges.at;

    for (size_t i = 0; i < problem->edges.count; i++)
        index.first[direction == FORWARD ? edges[i].to : edges[i].from]++;
    for (size_t task = 0; task < problem->tasks.count; task++)
        index.first[task + 1] += index.first[task];
    for (size_t i = problem->edges.count; i--;) {
        uint32_t child = direction == FORWARD ? edges[i].to : edges[i].from;
        uint32_t parent = direction == FORWARD ? edges[i].from : edges[i].to;

        index.arcs[--index.first[child]] = (arc_t){parent, edges[i].data};
    }
    return index;
}

/* Of two edges between the same tasks only the one with more data can hold anything up. */
static void merge_repeats(adjacency_t *index, uint32_t tasks)
{
    uint32_t *kept_until = NEW_ARRAY(uint32_t, tasks), kept = 0;

    for (uint32_t task = 0; task < tasks; task++) {
        uint32_t i = index->first[task];

        for (index->first[task] = kept; i < index->first[task + 1]; i++) {
            arc_t arc = index->arcs[i];

            if (kept_until[arc.task] > index->first[task]) {
                arc_t *earlier = &index->arcs[kept_until[arc.task] - 1];

                earlier->data = MAX(earlier->data, arc.data);
            } else {
                index->arcs[kept++] = arc;
                kept_until[arc.task] = kept;
            }
        }
    }
    index->first[tasks] = kept;
    free(kept_until);
}

/* Each task that still waits has a parent that does, so a walk through them must close. */
static bool name_cycle(const graph_t *graph, const uint32_t *waiting, fault_t *fault)
{
    const plan_task_t *tasks = graph->problem->tasks.at;
    uint32_t *came_from = NEW_ARRAY(uint32_t, graph->tasks), task = 0, shown = 0;
    bool *seen = NEW_ARRAY(bool, graph->tasks);

    while (!waiting[task])
        task++;
    while (!seen[task]) {
        uint32_t parent = task;

        seen[task] = true;
        EACH_PARENT (arc, graph, FORWARD, task)
            if (waiting[arc->task])
                parent = arc->task;
        came_from[parent] = task;
        task = parent;
    }
    fault_record(fault, FAULT_INPUT, "these tasks form a cycle, so none can start: %.60s",
                 tasks[task].name);
    for (uint32_t next = came_from[task]; next != task; next = came_from[next])
        if (++shown <= CYCLE_NAMES_SHOWN)
            fault_record(fault, FAULT_INPUT, "%s -> %.60s", fault->text,
                         shown < CYCLE_NAMES_SHOWN ? tasks[next].name : "...");
    free(came_from);
    free(seen);
    return fault_set(fault, FAULT_INPUT, "%s -> %.60s", fault->text, tasks[task].name);
}

static bool sort_tasks(graph_t *graph, fault_t *fault)
{
    uint32_t *waiting = NEW_ARRAY(uint32_t, graph->tasks), count = 0;

    graph->sorted = NEW_ARRAY(uint32_t, graph->tasks);
    graph->position = NEW_ARRAY(uint32_t, graph->tasks);
    for (uint32_t task = 0; task < graph->tasks; task++) {
        waiting[task] = graph_degree(graph, FORWARD, task);
        if (!waiting[task])
            graph->sorted[count++] = task;
    }
    for (uint32_t i = 0; i < count; i++) {
        graph->position[graph->sorted[i]] = i;
        EACH_CHILD (arc, graph, FORWARD, graph->sorted[i])
            if (--waiting[arc->task] == 0)
                graph->sorted[count++] = arc->task;
    }
    bool is_sorted = count == graph->tasks || name_cycle(graph, waiting, fault);

    free(waiting);
    return is_sorted;
}

/* The greatest common divisor so far: 0 before any number, NAN after one that is not whole. */
static double divisor_with(double divisor, double value)
{
    if (isnan(divisor) || value > EXACT_INTEGER_LIMIT || value != floor(value))
        return NAN;
    while (divisor != 1 && value != 0) {
        double rest = fmod(divisor, value);

        divisor = value;
        value = rest;
    }
    return divisor;
}

static void measure_tasks(graph_t *graph)
{
    const plan_problem_t *problem = graph->problem;
    bool machine_varies = problem->machine.speeds || problem->machine.process_startups;

    graph->least_time = NEW_ARRAY(double, graph->tasks);
    graph->mean_time = NEW_ARRAY(double, graph->tasks);
    graph->has_equal_processors = true;
    for (uint32_t task = 0; task < graph->tasks; task++) {
        uint32_t count = machine_varies || problem->tasks.at[task].times ? graph->processors : 1;
        double least = INFINITY, most = 0, sum = 0;

        for (uint32_t processor = 0; processor < count; processor++) {
            double time = problem_time(problem, task, processor);

            least = MIN(least, time);
            most = MAX(most, time);
            sum += time;
            graph->grain = divisor_with(graph->grain, time);
        }
        graph->least_time[task] = least;
        graph->mean_time[task] = least == most ? least : sum / count;
        graph->has_equal_processors &= least == most;
    }
}

static void measure_edges(graph_t *graph)
{
    graph->has_free_edges = true;
    for (size_t i = 0; i < graph->problem->edges.count; i++) {
        double delay = route_delay(graph->mean_route, graph->problem->edges.at[i].data);

        if (delay > 0) {
            graph->has_free_edges = false;
            graph->grain = graph->has_equal_routes ? divisor_with(graph->grain, delay) : NAN;
        }
    }
    if (isnan(graph->grain))
        graph->grain = 0;
}

bool graph_build(graph_t *graph, const plan_problem_t *problem, fault_t *fault)
{
    *graph = (graph_t){.problem = problem,
                       .tasks = problem->tasks.count,
                       .processors = problem->machine.processors,
                       .size = problem->tasks.count + problem->edges.count};
    if (problem->tasks.count == 0)
        return fault_set(fault, FAULT_INPUT, "there are no tasks to plan");
    if (problem->tasks.count > PLAN_TASKS_LIMIT || problem->edges.count > PLAN_EDGES_LIMIT)
        return fault_set(fault, FAULT_INPUT, "a plan may have %d tasks and %d edges at most",
                         PLAN_TASKS_LIMIT, PLAN_EDGES_LIMIT);
    if (graph->processors == 0 || graph->processors > PLAN_PROCESSORS_LIMIT)
        return fault_set(fault, FAULT_INPUT, "a plan needs from 1 to %d processors, not %u",
                         PLAN_PROCESSORS_LIMIT, graph->processors);
    for (direction_t direction = FORWARD; direction <= BACKWARD; direction++) {
        graph->parents[direction] = index_parents(problem, direction);
        merge_repeats(&graph->parents[direction], graph->tasks);
    }
    if (!sort_tasks(graph, fault) || !routes_build(graph, fault))
        return false;
    measure_tasks(graph);
    measure_edges(graph);
    return true;
}

void graph_clear(graph_t *graph)
{
    for (direction_t direction = FORWARD; direction <= BACKWARD; direction++) {
        free(graph->parents[direction].first);
        free(graph->parents[direction].arcs);
    }
    free(graph->sorted);
    free(graph->position);
    free(graph->least_time);
    free(graph->mean_time);
    free(graph->routes);
}

double *graph_levels(const graph_t *graph, direction_t direction, const double *times,
                     route_t route)
{
    double *levels = NEW_ARRAY(double, graph->tasks);

    for (uint32_t i = 0; i < graph->tasks; i++) {
        uint32_t task = graph_from_exit(graph, direction, i);

        EACH_CHILD (arc, graph, direction, task)
            levels[task] = MAX(levels[task], levels[arc->task] + route_delay(route, arc->data));
        levels[task] += times ? times[task] : 1;
    }
    return levels;
}

static int compare_falling(const void *left, const void *right, void *context)
{
    const double *keys = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    if (keys[a] != keys[b])
        return keys[a] > keys[b] ? -1 : 1;
    return (a > b) - (a < b);
}

uint32_t *indexes_by_falling(const double *keys, uint32_t count)
{
    uint32_t *indexes = NEW_ARRAY(uint32_t, count);

    for (uint32_t i = 0; i < count; i++)
        indexes[i] = i;
    qsort_r(indexes, count, sizeof *indexes, compare_falling, (void *)keys);
    return indexes;
}
