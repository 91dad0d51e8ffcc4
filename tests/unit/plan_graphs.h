/* Seeded graphs for the planner's tests and benchmark. */
#pragma once

#include "client/plan/plan.h"

#include <stdlib.h>

static inline uint32_t draw(uint64_t *state, uint32_t below)
{
    *state = *state * UINT64_C(2862933555777941757) + UINT64_C(3037000493);
    return (uint32_t)((*state >> 32) * below >> 32);
}

static inline void graphs_add_task(plan_problem_t *problem, double work)
{
    const char *name = arena_format(&problem->arena, "t%zu", problem->tasks.count);

    VECTOR_PUSH(problem->tasks, (plan_task_t){.name = name, .work = work});
}

/* Each task has up to twice `parents` parents among the `width` before it. An edge's mean cost is
 * `ratio` times a task's mean time. */
static inline plan_problem_t graphs_random(uint64_t seed, uint32_t tasks, uint32_t processors,
                                           uint32_t width, uint32_t parents, double ratio)
{
    plan_problem_t problem = {.machine.processors = processors};

    for (uint32_t task = 0; task < tasks; task++) {
        graphs_add_task(&problem, 1 + draw(&seed, 39));
        for (uint32_t left = task ? draw(&seed, 2 * parents + 1) : 0; left; left--) {
            uint32_t parent = task - 1 - draw(&seed, MIN(task, width));

            VECTOR_PUSH(problem.edges, (plan_edge_t){parent, task, draw(&seed, 40 * ratio + 1)});
        }
    }
    return problem;
}

/* A graph made to fit a schedule in which no processor idles, so that its `length` is the optimum.
 * Edges within a processor have any cost; one between two costs no more than the time between its
 * tasks. */
static inline plan_problem_t graphs_planted(uint64_t seed, uint32_t tasks, uint32_t processors,
                                            double ratio, double *length)
{
    plan_problem_t problem = {.machine.processors = processors};
    VECTOR(plan_placement_t) places = {0};
    double *free_at = mem_zeroed(processors * sizeof *free_at);

    uint32_t tasks_each = tasks / processors;

    *length = 20 * tasks_each;
    for (;;) {
        uint32_t processor = 0, task = places.count;

        for (uint32_t other = 1; other < processors; other++)
            processor = free_at[other] < free_at[processor] ? other : processor;

        double start = free_at[processor], end = start + 1 + draw(&seed, 39);

        if (start == *length)
            break;
        free_at[processor] = end = MIN(end, *length);
        VECTOR_PUSH(places, (plan_placement_t){.processor = processor, .start = start, .end = end});
        graphs_add_task(&problem, end - start);
        for (int tries = 0; task && tries < 3; tries++) {
            uint32_t parent = task - 1 - draw(&seed, MIN(task, 8 * processors));
            double slack = start - places.at[parent].end, data = draw(&seed, 40 * ratio + 1);

            if (places.at[parent].processor != processor)
                data = MIN(data, slack);
            if (slack >= 0)
                VECTOR_PUSH(problem.edges, (plan_edge_t){parent, task, data});
        }
    }
    free(places.at);
    free(free_at);
    return problem;
}

/* Numbers the tasks anew, so that their order gives nothing away. */
static inline void graphs_shuffle(plan_problem_t *problem, uint64_t seed)
{
    size_t count = problem->tasks.count;
    uint32_t *numbers = mem_zeroed(count * sizeof *numbers);
    plan_task_t *tasks = mem_copy(problem->tasks.at, count * sizeof *tasks);

    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = draw(&seed, i + 1);

        numbers[i] = numbers[other];
        numbers[other] = i;
    }
    for (size_t i = 0; i < count; i++)
        problem->tasks.at[numbers[i]] = tasks[i];
    for (size_t i = 0; i < problem->edges.count; i++) {
        plan_edge_t *edge = &problem->edges.at[i];

        *edge = (plan_edge_t){numbers[edge->from], numbers[edge->to], edge->data};
    }
    free(numbers);
    free(tasks);
}
