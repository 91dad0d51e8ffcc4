#include "client/plan/walk.h"

#define EFFORT_OF_MOVING 40
/* What the mean end of the tasks, and of the processors, adds to the cost. */
#define TASK_END_WEIGHT 0.4
#define PROCESSOR_END_WEIGHT 0.5

static bool sees_all(const walk_t *walk)
{
    return walk->until - walk->from == walk->search->graph->tasks;
}

static void copy_window(const walk_t *walk, schedule_t *to, const schedule_t *from)
{
    if (sees_all(walk)) {
        schedule_copy(walk->search->graph, to, from);
        return;
    }
    for (uint32_t i = walk->from; i < walk->until; i++) {
        uint32_t task = to->order[i] = from->order[i];

        to->processor[task] = from->processor[task];
        to->start[task] = from->start[task];
        to->end[task] = from->end[task];
    }
}

/* Works out the times from that place to the end of the window. */
static double cost_of(walk_t *walk, schedule_t *schedule, uint32_t place, double limit)
{
    const graph_t *graph = walk->search->graph;
    uint32_t count = graph->processors;
    double task_weight = TASK_END_WEIGHT / (walk->until - walk->from), softening = 0, length = 0;
    double *free_at = memcpy(walk->free_at, walk->free_before, count * sizeof *free_at);
    uint64_t effort = EFFORT_OF_MOVING + (walk->until - walk->from) + count;
    bool has_rests = walk->until < graph->tasks;

    for (uint32_t i = walk->from; i < walk->until && length + softening <= limit; i++) {
        uint32_t task = schedule->order[i], processor = schedule->processor[task];

        if (i >= place) {
            schedule_append(graph, schedule, task, free_at[processor]);
            effort += 1 + graph_degree(graph, schedule->direction, task);
        }
        double end = free_at[processor] = schedule->end[task];

        if (has_rests)
            end += walk->rests.at[(size_t)(walk->place[task] - walk->from) * count + processor];
        softening += task_weight * end;
        length = MAX(length, end);
    }
    walk->search->effort += effort;
    if (length + softening > limit)
        return INFINITY;
    for (uint32_t processor = 0; processor < count; processor++) {
        softening += PROCESSOR_END_WEIGHT / count * free_at[processor];
        length = MAX(length, free_at[processor] + walk->needed_after[processor]);
    }
    if (sees_all(walk)) {
        schedule->length = length;
        search_offer(walk->search, schedule);
    }
    return length + softening;
}

static void measure_rests(walk_t *walk)
{
    const graph_t *graph = walk->search->graph;
    const schedule_t *current = &walk->current;
    uint32_t count = graph->processors, found = 0;
    size_t cells = (size_t)(walk->until - walk->from) * count;

    VECTOR_RESERVE(walk->rests, cells);
    memset(walk->rests.at, 0, cells * sizeof *walk->rests.at);
    for (uint32_t i = walk->from; i < walk->until; i++) {
        double *rests = walk->rests.at + (size_t)(i - walk->from) * count;

        EACH_CHILD (arc, graph, current->direction, current->order[i])
            for (uint32_t on = 0; walk->place[arc->task] >= walk->until && on < count; on++)
                rests[on] = fmax(rests[on], walk->mirror.end[arc->task] +
                                                graph_delay(graph, current->direction, arc->data,
                                                            on, current->processor[arc->task]));
    }
    for (uint32_t i = walk->until; i < graph->tasks && found < count; i++) {
        double *needed = &walk->needed_after[current->processor[current->order[i]]];

        found += *needed == 0;
        *needed = MAX(*needed, walk->mirror.end[current->order[i]]);
    }
    walk->search->effort += 4 * cells;
}

void walk_open_window(walk_t *walk, uint32_t from, uint32_t until)
{
    const graph_t *graph = walk->search->graph;
    schedule_t *current = &walk->current;

    copy_window(walk, &walk->neighbour, current);
    for (uint32_t i = walk->from; i < walk->until; i++)
        walk->place[current->order[i]] = i;
    if (from == 0)
        memset(walk->free_before, 0, graph->processors * sizeof *walk->free_before);
    for (uint32_t i = walk->from; i < from; i++)
        walk->free_before[current->processor[current->order[i]]] = current->end[current->order[i]];
    walk->from = from;
    walk->until = until;
    memset(walk->needed_after, 0, graph->processors * sizeof *walk->needed_after);
    if (until < graph->tasks)
        measure_rests(walk);
    walk->cost = cost_of(walk, current, from, INFINITY);
}

static void open_all(walk_t *walk)
{
    schedule_sort(walk->search->graph, &walk->current);
    walk->from = 0;
    walk->until = walk->search->graph->tasks;
    walk_open_window(walk, 0, walk->until);
}

walk_t walk_new(search_t *search)
{
    const graph_t *graph = search->graph;
    walk_t walk = {.search = search,
                   .current = schedule_new(graph),
                   .neighbour = schedule_new(graph),
                   .mirror = schedule_new(graph),
                   .place = NEW_ARRAY(uint32_t, graph->tasks),
                   .free_before = NEW_ARRAY(double, graph->processors),
                   .needed_after = NEW_ARRAY(double, graph->processors),
                   .free_at = NEW_ARRAY(double, graph->processors)};

    schedule_copy(graph, &walk.current, &search->best);
    open_all(&walk);
    return walk;
}

void walk_clear(walk_t *walk)
{
    schedule_clear(&walk->current);
    schedule_clear(&walk->neighbour);
    schedule_clear(&walk->mirror);
    free(walk->place);
    free(walk->rests.at);
    free(walk->free_before);
    free(walk->needed_after);
    free(walk->free_at);
}

void walk_turn(walk_t *walk)
{
    schedule_retime(walk->search->graph, &walk->current);

    rule_t rule = {.direction = !walk->current.direction,
                   .priority = walk->current.end,
                   .processor = walk->current.processor};

    search_run(walk->search, &rule, &walk->neighbour);
    schedule_swap(&walk->current, &walk->neighbour);
    open_all(walk);
}

void walk_begin_sweep(walk_t *walk)
{
    schedule_copy(walk->search->graph, &walk->mirror, &walk->current);
    schedule_turn(walk->search->graph, &walk->mirror);
}

double walk_try(walk_t *walk, uint32_t place, double limit)
{
    copy_window(walk, &walk->neighbour, &walk->current);
    return cost_of(walk, &walk->neighbour, move_apply(walk, place), limit);
}

void walk_step(walk_t *walk, schedule_t *neighbour, double cost)
{
    copy_window(walk, &walk->current, neighbour);
    walk->cost = cost;
}
