/* A processor is a slot. A step is a run of the planner's tasks, here called parts: one for each
 * core of each of its tasks, or fewer and longer ones if that is too many to plan quickly. */
#include "client/lib/flow/flow_plan.h"

#include "client/lib/connection/cluster.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define UNKNOWN_TIME 1.0
/* Over all steps, beyond a round of the slots for each. To order the steps takes few. */
#define PARTS_LIMIT 20000U
#define ORDERING_PARTS_LIMIT 1000U

#define SEARCH_EFFORT 3000000U
#define PLACINGS_LIMIT 1e8 /* of one schedule, when a flow is to start */

typedef struct {
    uint32_t first, count;
    uint32_t end; /* the part that ends when the whole step has */
} parts_t;

typedef struct {
    flow_t *flow;
    plan_problem_t *problem;
    uint32_t parts_limit;
    parts_t *parts;               /* by step */
    VECTOR(size_t) steps;         /* by part */
    VECTOR(const char *) workers; /* by processor; empty if there is none to name */
    size_t unknown_times;         /* steps with neither a learned nor a declared one */
} model_t;

static double mean_speed(const plan_machine_t *machine)
{
    double sum = 0;

    for (uint32_t i = 0; machine->speeds && i < machine->processors; i++)
        sum += machine->speeds[i];
    return machine->speeds ? sum / machine->processors : 1;
}

/* A learned time is at speed 1, and a declared one on an average slot. */
static bool times_find(model_t *self, jm_t *jm)
{
    flow_t *flow = self->flow;
    double speed = mean_speed(&self->problem->machine);
    size_t count = flow->steps.count;
    const jm_spec_t **specs = arena_alloc(&flow->arena, count * sizeof(jm_spec_t *));
    double *learned = arena_alloc(&flow->arena, count * sizeof *learned);

    for (size_t i = 0; i < count; i++) {
        specs[i] = flow->steps.at[i].spec;
        learned[i] = 0;
    }
    if (jm && jm_estimate(jm, specs, count, learned) != JM_OK)
        return false;
    for (size_t i = 0; i < count; i++) {
        step_t *step = &flow->steps.at[i];
        double known = learned[i] > 0 ? learned[i] : step->shown.outline.expected_time * speed;

        self->unknown_times += known == 0;
        step->time = known > 0 ? known : UNKNOWN_TIME * speed;
    }
    return true;
}

static bool machine_find(model_t *self, jm_t *jm)
{
    plan_problem_t *problem = self->problem;
    VECTOR(double) speeds = {0};
    jm_cluster_report_t *cluster;

    if (jm_get_cluster_report(jm, false, &cluster) != JM_OK)
        return false;
    for (size_t i = 0; i < cluster->worker_count; i++) {
        const jm_worker_t *worker = &cluster->workers[i];
        const char *name = arena_string(&problem->arena, worker->node.name);

        if (!worker->serves_caller || !worker->ready)
            continue;
        for (uint64_t slot = worker->node.slots; slot > 0 && speeds.count < PLAN_PROCESSORS_LIMIT;
             slot--) {
            VECTOR_PUSH(speeds, worker->speed > 0 ? worker->speed : 1);
            VECTOR_PUSH(self->workers, name);
        }
    }
    problem->machine.processors = (uint32_t)speeds.count;
    if (speeds.count)
        problem->machine.speeds =
            arena_copy(&problem->arena, speeds.at, speeds.count * sizeof *speeds.at);
    free(speeds.at);
    jm_report_free(cluster);
    return true;
}

static uint32_t part_add(model_t *self, size_t step, const char *name, double work)
{
    VECTOR_PUSH(self->problem->tasks, (plan_task_t){.name = name, .work = work});
    VECTOR_PUSH(self->steps, step);
    return (uint32_t)self->problem->tasks.count - 1;
}

static void edge_add(model_t *self, uint32_t from, uint32_t to)
{
    VECTOR_PUSH(self->problem->edges, (plan_edge_t){.from = from, .to = to});
}

/* The part in which a task of that step ends. */
static uint32_t part_holding(const model_t *self, size_t step, uint64_t task)
{
    const parts_t *parts = &self->parts[step];

    return parts->first +
           (uint32_t)((task * parts->count - 1) / self->flow->steps.at[step].shown.outline.tasks);
}

static const char *part_name(arena_t *arena, const step_t *step, uint64_t first, uint64_t last)
{
    if (step->shown.outline.tasks == 1)
        return arena_string(arena, step->shown.name);
    if (first == last)
        return arena_format(arena, "%s[%" PRIu64 "]", step->shown.name, first);
    return arena_format(arena, "%s[%" PRIu64 "-%" PRIu64 "]", step->shown.name, first, last);
}

static void step_add(model_t *self, size_t index)
{
    const step_t *step = &self->flow->steps.at[index];
    arena_t *arena = &self->problem->arena;
    uint64_t tasks = step->shown.outline.tasks, cores = tasks * step->shown.outline.cpus;
    uint64_t lanes =
        (uint64_t)(step->shown.outline.max_workers ?: tasks) * step->shown.outline.cpus;
    uint64_t round = MAX(MIN(lanes, self->problem->machine.processors), 1);
    uint64_t count = MIN(cores, (self->parts_limit / self->flow->steps.count / round + 1) * round);
    parts_t *parts = &self->parts[index];

    *parts = (parts_t){(uint32_t)self->problem->tasks.count, (uint32_t)count, 0};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t first = i * tasks / count + 1, last = MAX(first, (i + 1) * tasks / count);
        uint32_t part = parts->end = part_add(self, index, part_name(arena, step, first, last),
                                              step->time * (double)cores / (double)count);

        if (i >= lanes)
            edge_add(self, part - (uint32_t)lanes, part);
        for (const wait_t *wait = step->waits.at; wait < step->waits.at + step->waits.count; wait++)
            edge_add(self,
                     wait->kind == WAIT_EACH || wait->task
                         ? part_holding(self, wait->step, wait->task ?: last)
                         : self->parts[wait->step].end,
                     part);
    }
}

/* One part of no length stands for a step's end, so two arrays need no edge for each pair. */
static void end_add(model_t *self, size_t index)
{
    parts_t *parts = &self->parts[index];

    parts->end = part_add(
        self, index,
        arena_format(&self->problem->arena, "(end of %s)", self->flow->steps.at[index].shown.name),
        0);
    for (uint32_t i = 0; i < parts->count; i++)
        edge_add(self, parts->first + i, parts->end);
}

static void graph_make(model_t *self)
{
    flow_t *flow = self->flow;
    bool *is_awaited = mem_zeroed(flow->steps.count * sizeof *is_awaited);

    for (const step_t *step = flow->steps.at; step < flow->steps.at + flow->steps.count; step++)
        for (const wait_t *wait = step->waits.at; wait < step->waits.at + step->waits.count; wait++)
            is_awaited[wait->step] |= wait->kind != WAIT_EACH && !wait->task;
    self->problem->machine.rate = INFINITY;
    self->parts = arena_alloc(&flow->arena, flow->steps.count * sizeof *self->parts);
    for (size_t i = 0; i < flow->steps.count; i++) {
        size_t step = flow->order[i];

        step_add(self, step);
        if (is_awaited[step] && self->parts[step].count > 1)
            end_add(self, step);
    }
    free(is_awaited);
}

static void model_free(model_t *self)
{
    free(self->steps.at);
    free(self->workers.at);
}

bool flow_plan_problem(jm_t *jm, flow_t *flow, const jm_hooks_t *hooks, plan_problem_t *problem)
{
    model_t model = {flow, problem, .parts_limit = PARTS_LIMIT};
    bool made = (!jm || machine_find(&model, jm)) &&
                (problem->machine.processors > 0 ||
                 error_set(FAULT_INPUT, "no worker is ready to plan for: give --processors N")) &&
                times_find(&model, jm);

    if (model.unknown_times)
        hooks_notice(hooks,
                     "the time of %zu step%s is not known, and counts as %g s a task: add expect = "
                     "\"TIME\";",
                     model.unknown_times, plural(model.unknown_times), UNKNOWN_TIME);
    if (made)
        graph_make(&model);
    model_free(&model);
    return made;
}

static bool is_effort_spent(void *context, uint64_t effort)
{
    (void)context;
    return effort >= SEARCH_EFFORT;
}

/* A step's first part starts after the first of each step that it waits for. */
static bool order_take(model_t *self, const plan_t *plan, bool is_informed)
{
    flow_t *flow = self->flow;
    size_t *order = arena_alloc(&flow->arena, flow->steps.count * sizeof *order), count = 0;
    bool *is_taken = mem_zeroed(flow->steps.count * sizeof *is_taken);
    bool taken = true;

    for (size_t i = 0; taken && i < self->steps.count; i++) {
        uint32_t part = plan->order[i];
        size_t index = self->steps.at[part];
        const step_t *step = &flow->steps.at[index];

        if (is_taken[index])
            continue;
        is_taken[index] = true;
        order[count++] = index;
        if (is_informed && step->shown.outline.tasks == 1 && !step->has_preference)
            taken = jm_spec_set(step->spec, "prefer",
                                self->workers.at[plan->placements[part].processor]) == JM_OK;
    }
    free(is_taken);
    flow->queue_order = taken ? order : NULL;
    return taken;
}

static bool order_find(model_t *self, jm_t *jm)
{
    plan_machine_t *machine = &self->problem->machine;
    size_t steps = self->flow->steps.count;
    /* A step may have a part for each slot, and each part is tried on each slot. */
    uint32_t affordable = (uint32_t)sqrt(PLACINGS_LIMIT / (double)steps);
    bool has_every_slot = self->workers.count > 0 && self->workers.count <= affordable;

    machine->processors = MAX(MIN(machine->processors, affordable), 1);
    if (!times_find(self, jm))
        return false;

    bool has_times = self->unknown_times < steps;
    plan_options_t options = {.should_stop = has_times ? is_effort_spent : NULL};
    plan_t plan;

    graph_make(self);
    if (!plan_solve(self->problem, &options, &plan, error_fault()))
        return false;

    bool taken = order_take(self, &plan, has_times && has_every_slot);

    plan_clear(&plan);
    return taken;
}

jm_status_t jm_flow_prepare(jm_t *jm, jm_flow_t *flow)
{
    plan_problem_t problem = {0};
    model_t model = {flow, &problem, .parts_limit = ORDERING_PARTS_LIMIT};
    bool prepared = flow->queue_order || (machine_find(&model, jm) && order_find(&model, jm));

    plan_problem_clear(&problem);
    model_free(&model);
    return error_status(prepared);
}
