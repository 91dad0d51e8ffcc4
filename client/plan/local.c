/* Searches that walk from schedule to schedule by small moves. */
#include "client/plan/algorithms.h"
#include "client/plan/walk.h"

/* Temperatures are in mean task times. */
#define HEAT_OF_ONE_TASK 400
#define LEAST_HEAT 0.15
#define FINAL_HEAT 0.04
#define SLOWEST_COOLING 4000 /* about the moves for each task */
#define HEAT_OCTAVES 4       /* no one heat suits all graphs */
#define FIRST_COOLING_EFFORT 2000000
#define MOVES_A_TASK_FOR_FULL_HEAT 500
#define MOVES_A_TASK 4
#define WINDOW_BASE 16
#define WINDOW_A_PROCESSOR 4
#define WINDOW_LIMIT 512

#define TABU_NEIGHBOURS 48
#define TABU_STEPS_BEFORE_TURNING 32

#define POPULATION 32
#define POPULATION_TASKS_LIMIT 4000000

static void anneal_window(walk_t *walk, double temperature, uint64_t moves)
{
    search_t *search = walk->search;

    for (; moves && search_goes_on(search); moves--) {
        double limit = walk->cost + search_leeway(search, temperature);
        uint32_t place = walk->from + search_below(search, walk->until - walk->from);
        double cost = walk_try(walk, place, limit);

        if (cost <= limit)
            walk_step(walk, &walk->neighbour, cost);
    }
}

static uint32_t window_size(const graph_t *graph)
{
    uint32_t size = MIN(WINDOW_LIMIT, WINDOW_BASE + WINDOW_A_PROCESSOR * graph->processors);

    return graph->tasks < 2 * size ? graph->tasks : size;
}

/* Each window overlaps half of the last. */
static void sweep(walk_t *walk, double temperature)
{
    uint32_t tasks = walk->search->graph->tasks, size = window_size(walk->search->graph), until = 0;

    if (size < tasks)
        walk_begin_sweep(walk);
    for (uint32_t from = 0; until < tasks && search_goes_on(walk->search); from += size / 2) {
        until = MIN(tasks, from + size);
        walk_open_window(walk, from, until);
        anneal_window(walk, temperature, (uint64_t)MOVES_A_TASK * (until - from));
    }
    walk_turn(walk);
}

static void cool(search_t *search, uint64_t effort)
{
    const graph_t *graph = search->graph;
    walk_t walk = walk_new(search);
    uint64_t began = search->effort;
    double task_time = 0;

    for (uint32_t task = 0; task < graph->tasks; task++)
        task_time += graph->mean_time[task] / graph->tasks;

    /* A large graph, or a walk with few moves for each task, could not mend what heat would break.
     */
    double moves_a_task = (double)effort / graph->size / window_size(graph);
    double unit = task_time * MIN(1, moves_a_task / MOVES_A_TASK_FOR_FULL_HEAT);
    double heat = MAX(LEAST_HEAT, HEAT_OF_ONE_TASK / pow(graph->tasks, 1.5)) *
                  exp2(HEAT_OCTAVES * (search_fraction(search) - 0.5));

    while (search->effort - began < effort && search_goes_on(search))
        sweep(&walk,
              unit * heat * pow(FINAL_HEAT / heat, (double)(search->effort - began) / effort));
    walk_clear(&walk);
}

/* Not knowing how long it may run, it cools again and again, each time more slowly. A small graph
 * gains more from another try than from a slower one. */
void improve_by_annealing(search_t *search)
{
    const graph_t *graph = search->graph;
    uint64_t slowest = (uint64_t)SLOWEST_COOLING * graph->size * window_size(graph);
    uint64_t effort = search->turn_ends == ENDLESS ? FIRST_COOLING_EFFORT : slowest;

    for (; search_goes_on(search); effort = MIN(slowest, effort + effort / 2))
        cool(search, MIN(effort, search->turn_ends - search->effort));
}

/* Takes the best of some neighbours, even a worse one. The task that was moved then rests for some
 * steps, unless moving it gives the best schedule yet. */
void improve_by_tabu(search_t *search)
{
    const graph_t *graph = search->graph;
    walk_t walk = walk_new(search);
    schedule_t chosen = schedule_new(graph);
    uint64_t *rests_until = NEW_ARRAY(uint64_t, graph->tasks);

    for (uint64_t step = 1; search_goes_on(search); step++) {
        double least = INFINITY;
        uint32_t moved = NONE;

        for (int i = 0; i < TABU_NEIGHBOURS && search_goes_on(search); i++) {
            uint32_t place = search_below(search, graph->tasks), task = walk.current.order[place];
            double record = search->best.length, cost = walk_try(&walk, place, least);

            if (cost < least && cost != walk.cost &&
                (rests_until[task] < step || search->best.length < record)) {
                schedule_swap(&chosen, &walk.neighbour);
                least = cost;
                moved = task;
            }
        }
        if (moved != NONE) {
            walk_step(&walk, &chosen, least);
            rests_until[moved] = step + 1 + search_below(search, 1 + (uint32_t)sqrt(graph->tasks));
        }
        if (step % TABU_STEPS_BEFORE_TURNING == 0)
            walk_turn(&walk);
    }
    free(rests_until);
    schedule_clear(&chosen);
    walk_clear(&walk);
}

typedef struct {
    schedule_t schedule;
    double cost;
} member_t;

/* The mother's tasks up to a cut, then the rest as the father orders and places them. */
static void cross(search_t *search, const schedule_t *mother, const schedule_t *father,
                  schedule_t *child)
{
    uint32_t tasks = search->graph->tasks, count = search_below(search, tasks);

    schedule_copy(search->graph, child, mother);
    for (uint32_t i = count; i < tasks; i++)
        child->processor[child->order[i]] = NONE;
    for (uint32_t i = 0; i < tasks; i++) {
        uint32_t task = father->order[i];

        if (child->processor[task] == NONE) {
            child->processor[task] = father->processor[task];
            child->order[count++] = task;
        }
    }
}

/* The fitter of two. */
static const schedule_t *pick_parent(search_t *search, const member_t *members, uint32_t count)
{
    const member_t *a = &members[search_below(search, count)];
    const member_t *b = &members[search_below(search, count)];

    return &(a->cost <= b->cost ? a : b)->schedule;
}

/* A mutated child, packed backward and forward, replaces the least fit unless it is a duplicate. */
void improve_by_breeding(search_t *search)
{
    const graph_t *graph = search->graph;
    uint32_t most = MAX(2, MIN(POPULATION, POPULATION_TASKS_LIMIT / graph->tasks)), count = 0;
    member_t members[POPULATION];
    walk_t walk = walk_new(search);

    do {
        member_t *worst = members;
        bool is_duplicate = false;

        for (member_t *member = members; member < members + count; member++) {
            is_duplicate |= member->cost == walk.cost;
            worst = member->cost > worst->cost ? member : worst;
        }
        if (!is_duplicate && count < most) {
            worst = &members[count++];
            *worst = (member_t){schedule_new(graph), INFINITY};
        }
        if (!is_duplicate && walk.cost < worst->cost) {
            schedule_copy(graph, &worst->schedule, &walk.current);
            worst->cost = walk.cost;
        }
        const schedule_t *mother = pick_parent(search, members, count);

        cross(search, mother, pick_parent(search, members, count), &walk.neighbour);
        do
            move_apply(&walk, search_below(search, graph->tasks));
        while (search_below(search, 2));
        schedule_swap(&walk.current, &walk.neighbour);
        walk_turn(&walk);
        walk_turn(&walk);
    } while (search_goes_on(search));
    while (count)
        schedule_clear(&members[--count].schedule);
    walk_clear(&walk);
}
