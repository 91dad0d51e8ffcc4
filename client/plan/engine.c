#include "client/plan/engine.h"

/* When a task's data is at hand. Over equal routes that is the same on all processors but the one
 * from which the last message comes, so each parent is looked at twice, not once a processor. */
typedef struct {
    const schedule_t *schedule;
    uint32_t task, near;
    double at_near, elsewhere;
} arrivals_t;

typedef struct {
    uint32_t task, processor;
    opening_t opening;
} choice_t;

engine_t engine_new(const graph_t *graph)
{
    return (engine_t){.graph = graph,
                      .waiting = NEW_ARRAY(uint32_t, graph->tasks),
                      .lines = NEW_ARRAY(timeline_t, graph->processors),
                      .gaps = NEW_ARRAY(gap_t, graph->tasks),
                      .line_ups = NEW_ARRAY(line_up_t, graph->processors + 1)};
}

void engine_clear(engine_t *engine)
{
    for (uint32_t i = 0; i <= engine->graph->processors; i++) {
        free(engine->line_ups[i].awaiting_data.at);
        free(engine->line_ups[i].startable.at);
    }
    free(engine->line_ups);
    free(engine->waiting);
    free(engine->lines);
    free(engine->gaps);
    free(engine->ready.at);
}

static bool routes_are_alike(const graph_t *graph)
{
    return graph->has_equal_routes || graph->has_free_edges;
}

static arrivals_t arrivals_of(const graph_t *graph, const schedule_t *schedule, uint32_t task)
{
    arrivals_t arrivals = {.schedule = schedule, .task = task, .near = NONE};

    if (!routes_are_alike(graph))
        return arrivals;
    EACH_PARENT (arc, graph, schedule->direction, task) {
        double arrival = schedule->end[arc->task] + route_delay(graph->least_route, arc->data);

        if (arrival > arrivals.elsewhere) {
            arrivals.elsewhere = arrival;
            arrivals.near = schedule->processor[arc->task];
        }
    }
    if (graph->has_free_edges)
        arrivals.near = NONE;
    if (arrivals.near != NONE)
        arrivals.at_near = schedule_arrival(graph, schedule, task, arrivals.near);
    return arrivals;
}

static inline double arrival_on(const graph_t *graph, const arrivals_t *arrivals,
                                uint32_t processor)
{
    if (!routes_are_alike(graph))
        return schedule_arrival(graph, arrivals->schedule, arrivals->task, processor);
    return processor == arrivals->near ? arrivals->at_near : arrivals->elsewhere;
}

static choice_t choose_by_priority(engine_t *engine)
{
    const graph_t *graph = engine->graph;
    const rule_t *rule = engine->rule;
    uint32_t task = heap_pop(&engine->ready);
    uint32_t first = rule->processor ? rule->processor[task] : 0;
    uint32_t last = rule->processor ? first : graph->processors - 1;
    arrivals_t arrivals = arrivals_of(graph, engine->schedule, task);
    arrivals_t rest = rule->guide ? arrivals_of(graph, rule->guide, task) : arrivals;
    choice_t best = {.task = task, .processor = first};
    double best_score = INFINITY;

    for (uint32_t processor = first; processor <= last; processor++) {
        double time = graph_time(graph, task, processor);
        opening_t opening =
            timeline_find(&engine->lines[processor], arrival_on(graph, &arrivals, processor), time);
        double score = opening.start + time;

        if (rule->guide)
            score += rule->guide_weight * arrival_on(graph, &rest, processor);
        /* Of equal places, the one that leaves the least idle time before it. */
        if (score < best_score ||
            (score == best_score && opening.idle_since > best.opening.idle_since)) {
            best_score = score;
            best = (choice_t){task, processor, opening};
        }
    }
    return best;
}

static void drop_placed(const engine_t *engine, heap_t *heap)
{
    while (heap->count && engine->waiting[heap->at[0].task] == NONE)
        heap_pop(heap);
}

/* The line-up's first task, for a processor that is free from then. */
static choice_t line_up_first(const engine_t *engine, line_up_t *line_up, uint32_t processor)
{
    heap_t *awaiting = &line_up->awaiting_data, *startable = &line_up->startable;
    double free_at = engine->lines[processor].free_at;

    while (awaiting->count && -awaiting->at[0].key <= free_at) {
        uint32_t task = heap_pop(awaiting);

        heap_push(startable, engine->rule->priority[task], task);
    }
    drop_placed(engine, startable);
    drop_placed(engine, awaiting);
    if (startable->count)
        return (choice_t){startable->at[0].task, processor, {.start = free_at}};
    if (awaiting->count)
        return (choice_t){awaiting->at[0].task, processor, {.start = -awaiting->at[0].key}};
    return (choice_t){.task = NONE};
}

static choice_t choose_earliest(engine_t *engine)
{
    uint32_t count = engine->graph->processors, idlest = 0;
    const double *priority = engine->rule->priority;
    choice_t best = {.task = NONE};

    for (uint32_t processor = 1; processor < count; processor++)
        if (engine->lines[processor].free_at < engine->lines[idlest].free_at)
            idlest = processor;
    for (uint32_t i = 0; i <= count; i++) {
        choice_t choice = line_up_first(engine, &engine->line_ups[i], i < count ? i : idlest);

        if (choice.task != NONE &&
            (best.task == NONE || choice.opening.start < best.opening.start ||
             (choice.opening.start == best.opening.start &&
              priority[choice.task] > priority[best.task])))
            best = choice;
    }
    return best;
}

static void release(engine_t *engine, uint32_t task)
{
    const graph_t *graph = engine->graph;

    if (!engine->rule->takes_earliest) {
        heap_push(&engine->ready, engine->rule->priority[task], task);
        return;
    }
    arrivals_t arrivals = arrivals_of(graph, engine->schedule, task);

    if (routes_are_alike(graph)) {
        heap_push(&engine->line_ups[graph->processors].awaiting_data, -arrivals.elsewhere, task);
        if (arrivals.near != NONE)
            heap_push(&engine->line_ups[arrivals.near].awaiting_data, -arrivals.at_near, task);
        return;
    }
    for (uint32_t processor = 0; processor < graph->processors; processor++)
        heap_push(&engine->line_ups[processor].awaiting_data,
                  -arrival_on(graph, &arrivals, processor), task);
}

/* A processor that has to wait for data chooses, when it comes, among all that came with it. */
static choice_t choose(engine_t *engine)
{
    if (!engine->rule->takes_earliest)
        return choose_by_priority(engine);

    choice_t choice = choose_earliest(engine);

    if (choice.opening.start == engine->lines[choice.processor].free_at)
        return choice;
    for (uint32_t i = 0; i < engine->graph->processors; i++)
        engine->lines[i].free_at = MAX(engine->lines[i].free_at, choice.opening.start);
    return choose_earliest(engine);
}

void engine_run(engine_t *engine, const rule_t *rule, schedule_t *schedule)
{
    const graph_t *graph = engine->graph;

    engine->rule = rule;
    engine->schedule = schedule;
    schedule->direction = rule->direction;
    schedule->length = 0;
    memset(engine->lines, 0, graph->processors * sizeof *engine->lines);
    for (uint32_t i = 0; rule->takes_earliest && i <= graph->processors; i++)
        engine->line_ups[i].awaiting_data.count = engine->line_ups[i].startable.count = 0;
    for (uint32_t task = 0; task < graph->tasks; task++) {
        engine->waiting[task] = graph_degree(graph, rule->direction, task);
        if (!engine->waiting[task])
            release(engine, task);
    }
    for (uint32_t i = 0; i < graph->tasks; i++) {
        choice_t choice = choose(engine);
        uint32_t task = choice.task;
        double end = choice.opening.start + graph_time(graph, task, choice.processor);

        timeline_take(&engine->lines[choice.processor], choice.opening, end, &engine->gaps[i]);
        schedule->order[i] = task;
        schedule->processor[task] = choice.processor;
        schedule->start[task] = choice.opening.start;
        schedule->end[task] = end;
        schedule->length = MAX(schedule->length, end);
        engine->waiting[task] = NONE;
        EACH_CHILD (arc, graph, rule->direction, task)
            if (--engine->waiting[arc->task] == 0)
                release(engine, arc->task);
    }
}
