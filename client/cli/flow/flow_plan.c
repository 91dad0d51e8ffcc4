/* A processor is a slot. A step is a run of the planner's tasks, here called parts: one for each
 * core of each of its tasks, or fewer and longer ones if that is too many to plan quickly. */
#include "client/cli/flow/flow_plan.h"

#include "client/cli/output/report.h"

#include <math.h>
#include <stdlib.h>

#define UNKNOWN_TIME 1.0
#define PARTS_LIMIT 20000U /* over all steps, beyond a round of the slots for each */
#define SEARCH_EFFORT 3000000U
#define PLACINGS_LIMIT 1e8 /* of one schedule, when a flow is to start */

typedef struct {
    uint32_t first, count;
    uint32_t end; /* the part that ends when the whole step has */
} parts_t;

typedef struct {
    flow_t *flow;
    plan_problem_t *problem;
    parts_t *parts;               /* by step */
    VECTOR(size_t) steps;         /* by part */
    VECTOR(const char *) workers; /* by processor; empty if there is none to name */
} model_t;

static double mean_speed(const plan_machine_t *machine)
{
    double sum = 0;

    for (uint32_t i = 0; machine->speeds && i < machine->processors; i++)
        sum += machine->speeds[i];
    return machine->speeds ? sum / machine->processors : 1;
}

/* A learned time is at speed 1, and a declared one on an average slot. Gives how many steps have
 * neither. */
static size_t times_find(model_t *self, jm_t *jm)
{
    flow_t *flow = self->flow;
    double speed = mean_speed(&self->problem->machine);
    size_t count = flow->steps.count, unknown = 0;
    const jm_spec_t **specs = arena_alloc(&flow->arena, count * sizeof(jm_spec_t *));
    double *learned = arena_alloc(&flow->arena, count * sizeof *learned);

    for (size_t i = 0; i < count; i++) {
        specs[i] = flow->steps.at[i].spec;
        learned[i] = 0;
    }
    if (jm)
        must(jm_estimate(jm, specs, count, learned));
    for (size_t i = 0; i < count; i++) {
        step_t *step = &flow->steps.at[i];
        double known = learned[i] > 0 ? learned[i] : step->outline.expected_time * speed;

        unknown += known == 0;
        step->time = known > 0 ? known : UNKNOWN_TIME * speed;
    }
    return unknown;
}

static void machine_find(model_t *self, jm_t *jm)
{
    json_t *cluster = report_cluster(jm, false), *worker;
    plan_problem_t *problem = self->problem;
    VECTOR(double) speeds = {0};
    size_t i;

    json_array_foreach (json_object_get(cluster, "workers"), i, worker) {
        const char *name = arena_string(&problem->arena, report_text(worker, "name"));
        double speed = report_number(worker, "speed");

        if (!report_worker_serves(worker, cluster) || !report_is(worker, "state", "ready"))
            continue;
        for (uint64_t slot = report_count(worker, "slots");
             slot > 0 && speeds.count < PLAN_PROCESSORS_LIMIT; slot--) {
            VECTOR_PUSH(speeds, speed > 0 ? speed : 1);
            VECTOR_PUSH(self->workers, name);
        }
    }
    problem->machine.processors = (uint32_t)speeds.count;
    if (speeds.count)
        problem->machine.speeds =
            arena_copy(&problem->arena, speeds.at, speeds.count * sizeof *speeds.at);
    free(speeds.at);
    json_decref(cluster);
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
           (uint32_t)((task * parts->count - 1) / self->flow->steps.at[step].outline.tasks);
}

static const char *part_name(arena_t *arena, const step_t *step, uint64_t first, uint64_t last)
{
    if (step->outline.tasks == 1)
        return arena_string(arena, step->name);
    if (first == last)
        return arena_format(arena, "%s[%" PRIu64 "]", step->name, first);
    return arena_format(arena, "%s[%" PRIu64 "-%" PRIu64 "]", step->name, first, last);
}

static void step_add(model_t *self, size_t index)
{
    const step_t *step = &self->flow->steps.at[index];
    arena_t *arena = &self->problem->arena;
    uint64_t tasks = step->outline.tasks, cores = tasks * step->outline.cpus;
    uint64_t lanes = (uint64_t)(step->outline.max_workers ?: tasks) * step->outline.cpus;
    uint64_t round = MIN(lanes, self->problem->machine.processors);
    uint64_t count = MIN(cores, (PARTS_LIMIT / self->flow->steps.count / round + 1) * round);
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
        arena_format(&self->problem->arena, "(end of %s)", self->flow->steps.at[index].name), 0);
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

void flow_plan_read(call_t *call, const bytes_t *text, uint32_t processors, plan_problem_t *problem)
{
    flow_t flow = flow_file_read(call->operands.at[0], text);
    model_t model = {&flow, problem, .parts = NULL};
    jm_t *jm = processors ? NULL : call_connect(call, 0);

    *problem = (plan_problem_t){.machine.processors = processors};
    if (jm && jm_is_personal(jm))
        must(jm_local_start(0));
    if (jm)
        machine_find(&model, jm);
    if (problem->machine.processors == 0)
        console_fail(JM_INVALID, "no worker is ready to plan for: give --processors N");

    size_t unknown = times_find(&model, jm);

    if (unknown)
        console_say("the time of %zu step%s is not known, and counts as %g s a task: add expect = "
                    "\"TIME\";",
                    unknown, plural(unknown), UNKNOWN_TIME);
    graph_make(&model);
    model_free(&model);
    flow_free(&flow);
}

static bool is_effort_spent(void *context, uint64_t effort)
{
    (void)context;
    return effort >= SEARCH_EFFORT || console_interrupted();
}

/* A step's first part starts after the first of each step that it waits for. */
static size_t *order_take(model_t *self, const plan_t *plan, bool is_informed)
{
    flow_t *flow = self->flow;
    size_t *order = arena_alloc(&flow->arena, flow->steps.count * sizeof *order), count = 0;
    bool *is_taken = mem_zeroed(flow->steps.count * sizeof *is_taken);

    for (size_t i = 0; i < self->steps.count; i++) {
        uint32_t part = plan->order[i];
        size_t index = self->steps.at[part];
        const step_t *step = &flow->steps.at[index];

        if (is_taken[index])
            continue;
        is_taken[index] = true;
        order[count++] = index;
        if (is_informed && step->outline.tasks == 1 && !step->has_preference)
            must(jm_spec_set(step->spec, "prefer",
                             self->workers.at[plan->placements[part].processor]));
    }
    free(is_taken);
    return order;
}

size_t *flow_plan_order(call_t *call, flow_t *flow)
{
    plan_problem_t problem = {0};
    model_t model = {flow, &problem, .parts = NULL};
    fault_t fault = {0};
    plan_t plan;

    machine_find(&model, call->jm);

    /* A step may have a part for each slot, and each part is tried on each slot. */
    uint32_t affordable = (uint32_t)sqrt(PLACINGS_LIMIT / (double)flow->steps.count);
    bool has_every_slot = model.workers.count > 0 && model.workers.count <= affordable;

    problem.machine.processors = MAX(MIN(problem.machine.processors, affordable), 1);

    bool has_times = times_find(&model, call->jm) < flow->steps.count;
    plan_options_t options = {.should_stop = has_times ? is_effort_spent : NULL};

    graph_make(&model);
    if (!plan_solve(&problem, &options, &plan, &fault))
        console_fail_with(&fault);

    size_t *order = order_take(&model, &plan, has_times && has_every_slot);

    plan_clear(&plan);
    plan_problem_clear(&problem);
    model_free(&model);
    return order;
}
