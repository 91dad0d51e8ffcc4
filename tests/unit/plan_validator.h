/* Checks a plan against its problem. It shares no code with the planner, and finds routes in
 * another way. */
#pragma once

#include "client/plan/plan.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double hops, per_unit, cost;
} validator_way_t;

static inline bool validator_is_shorter(validator_way_t a, validator_way_t b)
{
    if (a.hops != b.hops)
        return a.hops < b.hops;
    return a.per_unit != b.per_unit ? a.per_unit < b.per_unit : a.cost < b.cost;
}

/* By sender and receiver; NULL if every pair is joined. */
static inline validator_way_t *validator_ways(const plan_machine_t *machine)
{
    size_t count = machine->processors;

    if (!machine->links)
        return NULL;

    validator_way_t *ways = mem_zeroed(count * count * sizeof *ways);

    for (size_t i = 0; i < count * count; i++)
        ways[i].hops = i / count == i % count ? 0 : INFINITY;
    for (size_t round = 0; round < count; round++)
        for (size_t sender = 0; sender < count; sender++)
            for (size_t i = 0; i < 2 * machine->link_count; i++) {
                plan_link_t link = machine->links[i / 2];
                validator_way_t way = ways[sender * count + (i % 2 ? link.a : link.b)];
                validator_way_t *known = &ways[sender * count + (i % 2 ? link.b : link.a)];

                way.hops++;
                way.per_unit += 1 / (link.rate ?: machine->rate ?: 1);
                way.cost += link.cost;
                if (validator_is_shorter(way, *known))
                    *known = way;
            }
    return ways;
}

static inline double validator_delay(const plan_machine_t *machine, const validator_way_t *ways,
                                     double data, uint32_t from, uint32_t to)
{
    validator_way_t way = ways ? ways[from * machine->processors + to]
                               : (validator_way_t){1, 1 / (machine->rate ?: 1), 0};
    double startup = machine->message_startups ? machine->message_startups[from] : 0;

    return from == to ? 0 : data * way.per_unit + way.hops * startup + way.cost;
}

static inline double validator_time(const plan_problem_t *problem, uint32_t task,
                                    uint32_t processor)
{
    const plan_machine_t *machine = &problem->machine;
    double speed = machine->speeds ? machine->speeds[processor] : 1;
    double startup = machine->process_startups ? machine->process_startups[processor] : 0;
    plan_task_t own = problem->tasks.at[task];

    return own.times ? own.times[processor] : own.work / speed + startup;
}

/* `position` gets each task's place in the order, from 1. */
static inline const char *validator_check_tasks(const plan_problem_t *problem, const plan_t *plan,
                                                double slack, size_t *position, double *free_at)
{
    double length = 0;

    for (size_t i = 0; i < problem->tasks.count; i++) {
        uint32_t task = plan->order[i];

        if (task >= problem->tasks.count || position[task])
            return "the order does not have each task once";
        position[task] = i + 1;

        plan_placement_t place = plan->placements[task];

        if (place.processor >= problem->machine.processors)
            return "a task is on no processor";
        if (!(fabs(place.end - place.start - validator_time(problem, task, place.processor)) <=
              slack))
            return "a task does not take its time";
        if (place.start < free_at[place.processor] - slack)
            return "a task starts before its processor is free";
        if (i && place.start < plan->placements[plan->order[i - 1]].start)
            return "the order is not by start";
        free_at[place.processor] = place.end;
        length = MAX(length, place.end);
    }
    return length == plan->length ? NULL : "the length is not the last end";
}

/* What is wrong with the plan, or NULL. */
static inline const char *plan_flaw(const plan_problem_t *problem, const plan_t *plan)
{
    double slack = 1e-9 * plan->length;
    size_t *position = mem_zeroed(problem->tasks.count * sizeof *position);
    double *free_at = mem_zeroed(problem->machine.processors * sizeof *free_at);
    validator_way_t *ways = validator_ways(&problem->machine);
    const char *flaw = validator_check_tasks(problem, plan, slack, position, free_at);

    for (size_t i = 0; !flaw && i < problem->edges.count; i++) {
        plan_edge_t edge = problem->edges.at[i];
        plan_placement_t from = plan->placements[edge.from], to = plan->placements[edge.to];

        if (to.start + slack < from.end + validator_delay(&problem->machine, ways, edge.data,
                                                          from.processor, to.processor))
            flaw = "a task starts before its data has come";
        else if (position[edge.from] > position[edge.to])
            flaw = "the order has a task before its parent";
    }
    if (!flaw && !(plan->lower_bound <= plan->length))
        flaw = "the length is under the bound";
    if (!flaw && plan->is_optimal != (plan->lower_bound == plan->length))
        flaw = "the proof and the bound disagree";
    free(position);
    free(free_at);
    free(ways);
    return flaw;
}
