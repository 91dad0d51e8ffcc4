/* Searches that walk from schedule to schedule by small moves. */
#include "client/plan/algorithms.h"
#include "client/plan/moves.h"

/* Temperatures are in mean task times. */
#define HOTTEST 0.5
#define COLDEST 0.01
#define FIRST_COOLING_EFFORT 2000000
#define MOVES_A_TASK_BEFORE_TURNING 8

#define TABU_NEIGHBOURS 48
#define TABU_STEPS_BEFORE_TURNING 32

#define POPULATION 32
#define POPULATION_TASKS_LIMIT 4000000

typedef struct {
    search_t *search;
    schedule_t current, neighbour;
    double cost;
    double *free_at;
} walk_t;

static void walk_measure(walk_t *walk)
{
    schedule_sort(walk->search->graph, &walk->current);
    walk->cost = move_cost(walk->search, &walk->current, 0, INFINITY, walk->free_at);
}

static walk_t walk_new(search_t *search)
{
    const graph_t *graph = search->graph;
    walk_t walk = {.search = search,
                   .current = schedule_new(graph),
                   .neighbour = schedule_new(graph),
                   .free_at = NEW_ARRAY(double, graph->processors)};

    schedule_copy(graph, &walk.current, &search->best);
    walk_measure(&walk);
    return walk;
}

static void walk_clear(walk_t *walk)
{
    schedule_clear(&walk->current);
    schedule_clear(&walk->neighbour);
    free(walk->free_at);
}

/* A pass in the other direction closes gaps, and frees moves that were blocked in this one. */
static void walk_turn(walk_t *walk)
{
    rule_t rule = {.direction = !walk->current.direction,
                   .priority = walk->current.end,
                   .processor = walk->current.processor};

    search_run(walk->search, &rule, &walk->neighbour);
    schedule_swap(&walk->current, &walk->neighbour);
    walk_measure(walk);
}

/* Makes a neighbour by a move at that place, and gives its cost. */
static double walk_try(walk_t *walk, uint32_t place, double limit)
{
    schedule_copy(walk->search->graph, &walk->neighbour, &walk->current);
    place = move_apply(walk->search, &walk->neighbour, place);
    return move_cost(walk->search, &walk->neighbour, place, limit, walk->free_at);
}

static void cool(search_t *search, uint64_t effort)
{
    const graph_t *graph = search->graph;
    walk_t walk = walk_new(search);
    uint64_t began = search->effort;
    double task_time = 0, temperature = 0;

    for (uint32_t task = 0; task < graph->tasks; task++)
        task_time += graph->mean_time[task] / graph->tasks;

    /* A walk with few moves for each task could not mend what heat would break. */
    double moves_a_task = (double)effort / graph->size / graph->tasks;
    double hottest = HOTTEST * MIN(1, moves_a_task / 300);

    for (uint64_t move = 0; search->effort - began < effort && search_goes_on(search); move++) {
        if (move % graph->tasks == 0)
            temperature = task_time * hottest *
                          pow(COLDEST / HOTTEST, (double)(search->effort - began) / effort);
        if ((move + 1) % ((uint64_t)MOVES_A_TASK_BEFORE_TURNING * graph->tasks) == 0)
            walk_turn(&walk);

        double limit = walk.cost + search_leeway(search, temperature);
        double cost = walk_try(&walk, search_below(search, graph->tasks), limit);

        if (cost <= limit) {
            schedule_swap(&walk.current, &walk.neighbour);
            walk.cost = cost;
        }
    }
    walk_clear(&walk);
}

/* Not knowing how long it may run, it cools again and again, each time more slowly. */
void improve_by_annealing(search_t *search)
{
    for (uint64_t effort = FIRST_COOLING_EFFORT; search_goes_on(search); effort += effort / 2)
        cool(search, search->turn_ends == ENDLESS ? effort : search->turn_ends - search->effort);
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
            schedule_swap(&walk.current, &chosen);
            walk.cost = least;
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

/* A mutated child, packed backward and forward, replaces the least fit unless it has a twin. */
void improve_by_breeding(search_t *search)
{
    const graph_t *graph = search->graph;
    uint32_t most = MAX(2, MIN(POPULATION, POPULATION_TASKS_LIMIT / graph->tasks)), count = 0;
    member_t members[POPULATION];
    walk_t walk = walk_new(search);

    do {
        member_t *worst = members;
        bool has_twin = false;

        for (member_t *member = members; member < members + count; member++) {
            has_twin |= member->cost == walk.cost;
            worst = member->cost > worst->cost ? member : worst;
        }
        if (!has_twin && count < most) {
            worst = &members[count++];
            *worst = (member_t){schedule_new(graph), INFINITY};
        }
        if (!has_twin && walk.cost < worst->cost) {
            schedule_copy(graph, &worst->schedule, &walk.current);
            worst->cost = walk.cost;
        }
        const schedule_t *mother = pick_parent(search, members, count);

        cross(search, mother, pick_parent(search, members, count), &walk.current);
        do
            move_apply(search, &walk.current, search_below(search, graph->tasks));
        while (search_below(search, 2));
        schedule_retime(graph, &walk.current);
        walk_turn(&walk);
        walk_turn(&walk);
    } while (search_goes_on(search));
    while (count)
        schedule_clear(&members[--count].schedule);
    walk_clear(&walk);
}
