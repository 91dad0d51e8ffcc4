/* Seeded properties of the planner. Every plan goes through the validator. */
#include "client/plan/plan.h"
#include "tests/unit/plan_graphs.h"
#include "tests/unit/plan_validator.h"
#include "tests/unit/unit.h"

#include <string.h>

#define SMALL 8
#define SHORT_SEARCH 60000
#define WHOLE_SEARCH UINT64_MAX

static bool is_spent(void *budget, uint64_t effort)
{
    return effort >= *(uint64_t *)budget;
}

typedef struct {
    double length, bound;
    bool is_optimal;
    fault_t fault;
} outcome_t;

static outcome_t try_solve(const plan_problem_t *problem, const char *algorithm, uint64_t budget)
{
    plan_options_t options = {.algorithm = algorithm, .should_stop = is_spent, .context = &budget};
    fault_t fault = {0};
    plan_t plan;

    if (!plan_solve(problem, &options, &plan, &fault))
        return (outcome_t){.fault = fault};

    const char *flaw = plan_flaw(problem, &plan);
    outcome_t outcome = {plan.length, plan.lower_bound, plan.is_optimal, fault};

    ck_assert_msg(!flaw, "%s: %s", algorithm, flaw);
    plan_clear(&plan);
    return outcome;
}

static outcome_t solve(const plan_problem_t *problem, const char *algorithm, uint64_t budget)
{
    outcome_t outcome = try_solve(problem, algorithm, budget);

    ck_assert_msg(!outcome.fault.kind, "%s", outcome.fault.text);
    return outcome;
}

typedef struct {
    const plan_problem_t *problem;
    validator_way_t *ways;
    plan_placement_t places[SMALL];
    bool is_placed[SMALL];
    double free_at[SMALL], best;
} brute_t;

static double brute_start(const brute_t *brute, uint32_t task, uint32_t processor)
{
    double start = brute->free_at[processor];

    for (size_t i = 0; i < brute->problem->edges.count; i++) {
        plan_edge_t edge = brute->problem->edges.at[i];
        plan_placement_t from = brute->places[edge.from];

        if (edge.to == task && !brute->is_placed[edge.from])
            return INFINITY;
        if (edge.to == task)
            start = fmax(start, from.end + validator_delay(&brute->problem->machine, brute->ways,
                                                           edge.data, from.processor, processor));
    }
    return start;
}

/* Every order, with every task on every processor. */
static void brute_extend(brute_t *brute, size_t left, double length) // NOLINT(misc-no-recursion)
{
    if (!left)
        brute->best = length;
    for (uint32_t task = 0; task < brute->problem->tasks.count; task++)
        for (uint32_t on = 0; !brute->is_placed[task] && on < brute->problem->machine.processors;
             on++) {
            double end = brute_start(brute, task, on) + validator_time(brute->problem, task, on);
            double free_at = brute->free_at[on];

            if (fmax(length, end) >= brute->best)
                continue;
            brute->places[task] = (plan_placement_t){.processor = on, .end = end};
            brute->is_placed[task] = true;
            brute->free_at[on] = end;
            brute_extend(brute, left - 1, fmax(length, end));
            brute->is_placed[task] = false;
            brute->free_at[on] = free_at;
        }
}

static double brute_force(const plan_problem_t *problem)
{
    brute_t brute = {
        .problem = problem, .ways = validator_ways(&problem->machine), .best = INFINITY};

    brute_extend(&brute, problem->tasks.count, 0);
    free(brute.ways);
    return brute.best;
}

static double *draw_each(plan_problem_t *problem, uint64_t *seed, uint32_t least, uint32_t count)
{
    double *each = arena_alloc(&problem->arena, problem->machine.processors * sizeof *each);

    for (uint32_t i = 0; i < problem->machine.processors; i++)
        each[i] = least + draw(seed, count);
    return each;
}

/* Each feature of the model, now and then. */
static void vary(plan_problem_t *problem, uint64_t *seed)
{
    plan_machine_t *machine = &problem->machine;
    bool has_times = !draw(seed, 5), has_zeros = !draw(seed, 4);
    double unit = (double[]){1, 1, 3, 0.1}[draw(seed, 4)];

    for (size_t i = 0; i < problem->tasks.count; i++) {
        plan_task_t *task = &problem->tasks.at[i];

        task->work = has_zeros && !draw(seed, 3) ? 0 : task->work * unit;
        task->times = has_times && draw(seed, 4) ? draw_each(problem, seed, 0, 30) : NULL;
    }
    machine->speeds = draw(seed, 5) ? NULL : draw_each(problem, seed, 1, 3);
    machine->process_startups = draw(seed, 8) ? NULL : draw_each(problem, seed, 0, 5);
    machine->message_startups = draw(seed, 6) ? NULL : draw_each(problem, seed, 0, 9);
    machine->rate = draw(seed, 4);
    if (draw(seed, 5))
        return;

    plan_link_t *links = arena_alloc(&problem->arena, machine->processors * sizeof *links);

    for (uint32_t i = 0; i < machine->processors; i++)
        links[i] =
            (plan_link_t){i, (i + 1) % machine->processors, 1 << draw(seed, 3), draw(seed, 4)};
    machine->links = links;
    machine->link_count = machine->processors - draw(seed, 2);
}

static plan_problem_t varied_problem(uint64_t seed, uint32_t most_tasks, uint32_t most_processors)
{
    draw(&seed, 1);

    uint32_t tasks = most_tasks - draw(&seed, 1 + draw(&seed, most_tasks));
    uint32_t processors = most_processors - draw(&seed, 1 + draw(&seed, most_processors));
    uint32_t parents = 1 + draw(&seed, 2);
    double ratio = (double[]){0, 0, 0.5, 4}[draw(&seed, 4)];
    plan_problem_t problem = graphs_random(seed, tasks, processors, tasks, parents, ratio);

    vary(&problem, &seed);
    graphs_shuffle(&problem, seed);
    return problem;
}

static bool is_special(const char *name)
{
    return strstr("hu coffman-graham interval-order", name);
}

static void check_all_against(const plan_problem_t *problem, double optimum, uint64_t seed)
{
    const char *name;

    for (size_t i = 0; (name = plan_algorithm_name(i)); i++) {
        outcome_t outcome = (is_special(name) ? try_solve : solve)(problem, name, SHORT_SEARCH);

        ck_assert_msg(outcome.fault.kind || (outcome.bound <= optimum * (1 + 1e-9) &&
                                             outcome.length >= optimum * (1 - 1e-9)),
                      "seed %zu, %s: bound %g and length %g, but the optimum is %g", (size_t)seed,
                      name, outcome.bound, outcome.length, optimum);
    }
}

START_TEST(no_bound_or_proof_contradicts_brute_force)
{
    for (uint64_t seed = 0; seed < 1000; seed++) {
        plan_problem_t problem = varied_problem(seed, 7, 3);
        double optimum = brute_force(&problem);
        outcome_t exact = solve(&problem, "exact", WHOLE_SEARCH);

        ck_assert_msg(exact.is_optimal && fabs(exact.length - optimum) <= 1e-9 * optimum,
                      "seed %zu: %g, not %g", (size_t)seed, exact.length, optimum);
        ck_assert_double_eq_tol(solve(&problem, "auto", WHOLE_SEARCH).length, optimum, 1e-6);
        check_all_against(&problem, optimum, seed);
        plan_problem_clear(&problem);
    }
}

/* An edge that costs next to nothing sends the graph to the other of the two exact searches. */
START_TEST(the_two_exact_searches_agree)
{
    for (uint64_t seed = 0; seed < 150; seed++) {
        plan_problem_t problem = graphs_random(seed, 11, 2 + seed % 2, 8, 1, 0);

        problem.tasks.at[5].work *= seed % 3;

        double plain = solve(&problem, "exact", WHOLE_SEARCH).length;

        problem.edges.at[0].data = 1e-4;
        ck_assert_double_eq_tol(solve(&problem, "exact", WHOLE_SEARCH).length, plain, 1e-3);
        plan_problem_clear(&problem);
    }
}

START_TEST(every_algorithm_is_valid_on_larger_graphs)
{
    const char *name;

    for (uint64_t seed = 0; seed < 25; seed++) {
        plan_problem_t problem = varied_problem(seed, 300, 8);
        double heft = solve(&problem, "heft", 0).length;

        for (size_t i = 0; (name = plan_algorithm_name(i)); i++) {
            double length = is_special(name) ? 0 : solve(&problem, name, 1500000).length;

            if (strstr("auto annealing tabu genetic exact", name))
                ck_assert_double_le(length, heft);
        }
        plan_problem_clear(&problem);
    }
}

START_TEST(no_bound_passes_a_planted_optimum)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        double optimum;
        plan_problem_t problem =
            graphs_planted(seed, 20 + 2 * seed * seed, 2 + seed % 7, seed % 3 * 5, &optimum);

        graphs_shuffle(&problem, seed);
        check_all_against(&problem, optimum, seed);
        plan_problem_clear(&problem);
    }
}

START_TEST(the_searches_improve_on_heft_under_heavy_communication)
{
    static const char *const NAMES[] = {"auto", "annealing", "tabu", "genetic"};
    double optimum;
    plan_problem_t problem = graphs_planted(1, 60, 4, 10, &optimum);

    graphs_shuffle(&problem, 1);

    double heft = solve(&problem, "heft", 0).length;

    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        double length = solve(&problem, NAMES[i], 20000000).length;

        ck_assert_msg(length < (heft + optimum) / 2, "%s gives %g", NAMES[i], length);
        ck_assert_double_eq(solve(&problem, NAMES[i], 20000000).length, length);
    }
    plan_problem_clear(&problem);
}

static plan_problem_t unit_tasks(uint32_t tasks, uint32_t processors)
{
    plan_problem_t problem = {.machine.processors = processors};

    while (tasks--)
        graphs_add_task(&problem, 2);
    return problem;
}

static void check_optimal(plan_problem_t *problem, const char *algorithm, uint64_t seed)
{
    graphs_shuffle(problem, seed);

    outcome_t outcome = solve(problem, algorithm, 0);

    ck_assert(outcome.is_optimal);
    ck_assert_double_eq(outcome.length, solve(problem, "exact", WHOLE_SEARCH).length);
    plan_problem_clear(problem);
}

START_TEST(the_special_cases_are_optimal)
{
    for (uint64_t seed = 0; seed < 1000; seed++) {
        uint64_t state = seed;
        uint32_t count = 6 + seed % 17, starts[32], ends[32];
        plan_problem_t trees = unit_tasks(count, 2 + seed % 3), any = unit_tasks(count, 2);
        plan_problem_t intervals = unit_tasks(count, 2 + seed % 3);

        for (uint32_t task = 0; task < count; task++) {
            uint32_t other = draw(&state, task + 1);

            if (other != task)
                VECTOR_PUSH(trees.edges, seed % 2 ? (plan_edge_t){task, other, 0}
                                                  : (plan_edge_t){other, task, 0});
            for (other = 0; other < task; other++)
                if (draw(&state, 10) <= seed % 5)
                    VECTOR_PUSH(any.edges, (plan_edge_t){other, task, 0});
            starts[task] = draw(&state, 20);
            ends[task] = starts[task] + draw(&state, 8);
        }
        for (uint32_t pair = 0; pair < count * count; pair++)
            if (ends[pair / count] < starts[pair % count])
                VECTOR_PUSH(intervals.edges, (plan_edge_t){pair / count, pair % count, 0});
        check_optimal(&trees, "hu", seed);
        check_optimal(&any, "coffman-graham", seed);
        check_optimal(&intervals, "interval-order", seed);
    }
}

static void check_refusal(const plan_problem_t *problem, const char *algorithm, const char *words)
{
    outcome_t outcome = try_solve(problem, algorithm, 0);

    ck_assert_contains(outcome.fault.text, words);
}

START_TEST(the_special_cases_refuse_other_graphs)
{
    plan_problem_t problem = unit_tasks(5, 3);

    VECTOR_PUSH(problem.edges, (plan_edge_t){0, 2, 0});
    VECTOR_PUSH(problem.edges, (plan_edge_t){0, 3, 0});
    VECTOR_PUSH(problem.edges, (plan_edge_t){1, 3, 0});
    VECTOR_PUSH(problem.edges, (plan_edge_t){1, 4, 0});
    check_refusal(&problem, "hu", "'t0' has several children and 't3' several parents");
    check_refusal(&problem, "interval-order", "'t0' and 't1' each have a descendant");
    check_refusal(&problem, "coffman-graham", "needs 2 processors, not 3");
    problem.tasks.at[4].work = 3;
    check_refusal(&problem, "hu", "'t0' takes 2 and 't4' takes 3");
    problem.edges.at[0].data = 1;
    check_refusal(&problem, "hu", "edges that cost nothing");
    problem.machine.speeds = (double[]){1, 1, 2};
    check_refusal(&problem, "interval-order", "equal processors");
    plan_problem_clear(&problem);
}

START_TEST(large_graphs_are_planned_whole)
{
    plan_problem_t problem = graphs_random(1, 100000, 16, 5000, 2, 1);

    ck_assert_double_lt(solve(&problem, "heft", 0).length, 1.01 * 100000 * 20 / 16);
    ck_assert_double_lt(solve(&problem, "etf", 0).length, 1.01 * 100000 * 20 / 16);
    plan_problem_clear(&problem);
}

START_TEST(the_validator_sees_each_kind_of_flaw)
{
    plan_problem_t problem = unit_tasks(2, 2);
    plan_placement_t places[] = {{0, 0, 2, 0}, {1, 3, 5, 0}};
    plan_t plan = {.length = 5, .placements = places, .order = (uint32_t[]){0, 1}};

    VECTOR_PUSH(problem.edges, (plan_edge_t){0, 1, 1});
    ck_assert_uint_eq(problem.tasks.count, COUNT_OF(places));
    ck_assert_ptr_null(plan_flaw(&problem, &plan));
    plan.lower_bound = 6;
    ck_assert_contains(plan_flaw(&problem, &plan), "under the bound");
    problem.edges.at[0].data = 2;
    ck_assert_contains(plan_flaw(&problem, &plan), "before its data");
    plan.length = 4;
    ck_assert_contains(plan_flaw(&problem, &plan), "not the last end");
    places[1] = (plan_placement_t){0, 1, 3, 0};
    ck_assert_contains(plan_flaw(&problem, &plan), "processor is free");
    places[0].end = 1;
    ck_assert_contains(plan_flaw(&problem, &plan), "take its time");
    plan_problem_clear(&problem);
}

UNIT_MAIN("plan", no_bound_or_proof_contradicts_brute_force, the_two_exact_searches_agree,
          every_algorithm_is_valid_on_larger_graphs, no_bound_passes_a_planted_optimum,
          the_searches_improve_on_heft_under_heavy_communication, the_special_cases_are_optimal,
          the_special_cases_refuse_other_graphs, large_graphs_are_planned_whole,
          the_validator_sees_each_kind_of_flaw)
