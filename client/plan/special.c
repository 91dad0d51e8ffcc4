/* Classes of graphs for which the right priorities make a list schedule optimal. */
#include "client/plan/algorithms.h"

/* The table of descendants takes 50 MB here. */
#define CLOSURE_TASKS_LIMIT 20000

static const char *name_of(const graph_t *graph, uint32_t task)
{
    return graph->problem->tasks.at[task].name;
}

static bool check_unit_times(const graph_t *graph, uint32_t most_tasks, fault_t *fault)
{
    if (!graph->has_equal_processors)
        return fault_set(fault, FAULT_INPUT, "needs equal processors");
    if (!graph->has_free_edges)
        return fault_set(fault, FAULT_INPUT, "needs edges that cost nothing");
    for (uint32_t task = 1; task < graph->tasks; task++)
        if (graph->least_time[task] != graph->least_time[0])
            return fault_set(fault, FAULT_INPUT,
                             "needs tasks of one length, but '%s' takes %g and '%s' takes %g",
                             name_of(graph, 0), graph->least_time[0], name_of(graph, task),
                             graph->least_time[task]);
    return graph->tasks <= most_tasks ||
           fault_set(fault, FAULT_INPUT, "takes %u tasks at most", most_tasks);
}

/* Frees `priority`. */
static bool finish(search_t *search, direction_t direction, double *priority)
{
    rule_t rule = {.direction = direction, .priority = priority, .takes_earliest = true};

    search_run(search, &rule, &search->trial);
    search_note_proof(search);
    free(priority);
    return true;
}

bool special_hu(search_t *search, fault_t *fault)
{
    const graph_t *graph = search->graph;
    uint32_t fork[2] = {NONE, NONE};

    if (!check_unit_times(graph, PLAN_TASKS_LIMIT, fault))
        return false;
    for (direction_t direction = FORWARD; direction <= BACKWARD; direction++) {
        for (uint32_t task = graph->tasks; task--;)
            if (graph_degree(graph, !direction, task) > 1)
                fork[direction] = task;
        if (fork[direction] == NONE)
            return finish(search, direction, graph_levels(graph, direction, NULL, (route_t){0}));
    }
    return fault_set(fault, FAULT_INPUT,
                     "needs trees that all join or all branch, but '%s' has several children and "
                     "'%s' several parents",
                     name_of(graph, fork[FORWARD]), name_of(graph, fork[BACKWARD]));
}

typedef VECTOR(uint32_t) labels_t; /* of a task's children, rising */

static int compare_labels(const void *left, const void *right, void *context)
{
    const labels_t *all = context;
    const labels_t *a = &all[*(const uint32_t *)left], *b = &all[*(const uint32_t *)right];

    for (size_t back = 1; back <= a->count && back <= b->count; back++)
        if (a->at[a->count - back] != b->at[b->count - back])
            return a->at[a->count - back] < b->at[b->count - back] ? -1 : 1;
    return (a->count > b->count) - (a->count < b->count);
}

static bool is_implied(const graph_t *graph, closure_t closure, uint32_t parent, uint32_t child)
{
    EACH_CHILD (arc, graph, FORWARD, parent)
        if (bits_have(closure.bits + arc->task * closure.words, child))
            return true;
    return false;
}

/* The next label goes to the task whose children's labels, read from the greatest, come first.
 * Tasks that the latest label frees come after all that were free before, so a queue will do. */
bool special_coffman_graham(search_t *search, fault_t *fault)
{
    const graph_t *graph = search->graph;

    if (graph->processors != 2)
        return fault_set(fault, FAULT_INPUT, "needs 2 processors, not %u", graph->processors);
    if (!check_unit_times(graph, CLOSURE_TASKS_LIMIT, fault))
        return false;

    closure_t closure = closure_new(graph, FORWARD);
    labels_t *below = NEW_ARRAY(labels_t, graph->tasks);
    uint32_t *queue = NEW_ARRAY(uint32_t, graph->tasks), *seen = NEW_ARRAY(uint32_t, graph->tasks);
    double *priority = NEW_ARRAY(double, graph->tasks);
    uint32_t count = 0;

    for (uint32_t task = 0; task < graph->tasks; task++)
        if (!graph_degree(graph, BACKWARD, task))
            queue[count++] = task;
    for (uint32_t label = 0; label < count; label++) {
        uint32_t task = queue[label], first_freed = count;

        priority[task] = label;
        EACH_PARENT (arc, graph, FORWARD, task) {
            if (!is_implied(graph, closure, arc->task, task))
                VECTOR_PUSH(below[arc->task], label);
            if (++seen[arc->task] == graph_degree(graph, BACKWARD, arc->task))
                queue[count++] = arc->task;
        }
        qsort_r(queue + first_freed, count - first_freed, sizeof *queue, compare_labels, below);
    }
    for (uint32_t task = 0; task < graph->tasks; task++)
        free(below[task].at);
    free(below);
    free(queue);
    free(seen);
    free(closure.bits);
    return finish(search, FORWARD, priority);
}

static bool contains(closure_t closure, uint32_t outer, uint32_t inner)
{
    for (size_t word = 0; word < closure.words; word++)
        if (closure.bits[inner * closure.words + word] &
            ~closure.bits[outer * closure.words + word])
            return false;
    return true;
}

/* In an interval order, of any two tasks one has all the descendants of the other. */
bool special_interval_order(search_t *search, fault_t *fault)
{
    const graph_t *graph = search->graph;

    if (!check_unit_times(graph, CLOSURE_TASKS_LIMIT, fault))
        return false;

    closure_t closure = closure_new(graph, FORWARD);
    double *descendants = NEW_ARRAY(double, graph->tasks);
    bool is_nested = true;

    for (size_t word = 0; word < graph->tasks * closure.words; word++)
        descendants[word / closure.words] += __builtin_popcountll(closure.bits[word]);

    uint32_t *order = indexes_by_falling(descendants, graph->tasks);

    for (uint32_t i = 1; is_nested && i < graph->tasks; i++)
        is_nested = contains(closure, order[i - 1], order[i]) ||
                    fault_set(fault, FAULT_INPUT,
                              "needs an interval order, but '%s' and '%s' each have a descendant "
                              "that the other lacks",
                              name_of(graph, order[i - 1]), name_of(graph, order[i]));
    free(order);
    free(closure.bits);
    if (is_nested)
        return finish(search, FORWARD, descendants);
    free(descendants);
    return false;
}
