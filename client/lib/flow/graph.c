/* The planner, for a flow file or any of its own inputs. */
#include "client/lib/connection/cluster.h"
#include "client/lib/flow/flow_file.h"
#include "client/lib/flow/flow_plan.h"
#include "client/plan/input.h"

#include <stdlib.h>

#define GRAPH_FILE_LIMIT ((size_t)1 << 30)

_Static_assert(JM_PROCESSORS_LIMIT == PLAN_PROCESSORS_LIMIT,
               "the header gives the planner's limit");

struct jm_graph {
    flow_t *flow; /* NULL unless it takes its machine from a cluster */
    plan_problem_t problem;
    plan_t plan;
    jm_planned_t *tasks;
    jm_plan_t shown;
};

static bool graph_parse(jm_graph_t *self, const char *path, const bytes_t *text,
                        plan_overrides_t overrides, const jm_hooks_t *hooks)
{
    if (!flow_file_recognise(text))
        return plan_read((const char *)text->at, text->count, overrides, &self->problem,
                         error_fault()) ||
               error_set(FAULT_INPUT, "'%s': %s", path, jm_error());
    self->flow = flow_file_parse(path, text, hooks);
    if (!self->flow || !overrides.processors)
        return self->flow;
    self->problem.machine.processors = overrides.processors;

    bool made = flow_plan_problem(NULL, self->flow, hooks, &self->problem);

    jm_flow_close(self->flow);
    self->flow = NULL;
    return made;
}

jm_status_t jm_graph_open(const char *path, uint32_t processors, double rate,
                          const jm_hooks_t *hooks, jm_graph_t **graph)
{
    jm_graph_t *self = mem_zeroed(sizeof *self);
    bytes_t text = {0};
    bool read = (processors <= JM_PROCESSORS_LIMIT ||
                 error_set(FAULT_INPUT, "a plan has at most %d processors", JM_PROCESSORS_LIMIT)) &&
                flow_text_read(path, GRAPH_FILE_LIMIT, &text) &&
                graph_parse(self, path, &text, (plan_overrides_t){processors, rate}, hooks);

    free(text.at);
    if (!read)
        jm_graph_close(self);
    *graph = read ? self : NULL;
    return error_status(read);
}

void jm_graph_close(jm_graph_t *graph)
{
    if (!graph)
        return;
    jm_flow_close(graph->flow);
    plan_problem_clear(&graph->problem);
    plan_clear(&graph->plan);
    free(graph->tasks);
    free(graph);
}

bool jm_graph_needs_cluster(const jm_graph_t *graph)
{
    return graph->flow && graph->problem.tasks.count == 0;
}

jm_status_t jm_graph_use_cluster(jm_t *jm, jm_graph_t *graph)
{
    if (!jm_graph_needs_cluster(graph))
        return error_status(error_set(FAULT_INPUT, "the graph has its processors already"));
    return error_status((!jm_is_personal(jm) || jm_local_start(0) == JM_OK) &&
                        flow_plan_problem(jm, graph->flow, &jm->hooks, &graph->problem));
}

static void plan_show(jm_graph_t *self)
{
    const plan_t *plan = &self->plan;
    size_t count = self->problem.tasks.count;

    self->tasks = mem_resize(self->tasks, (count + 1) * sizeof *self->tasks);
    for (size_t i = 0; i < count; i++) {
        const plan_placement_t *place = &plan->placements[i];

        self->tasks[i] = (jm_planned_t){self->problem.tasks.at[i].name, place->processor,
                                        place->start, place->end};
    }
    self->shown = (jm_plan_t){
        .length = plan->length,
        .lower_bound = plan->lower_bound,
        .is_optimal = plan->is_optimal,
        .processors = self->problem.machine.processors,
        .tasks = self->tasks,
        .order = plan->order,
        .task_count = count,
        .critical_path = plan->critical_path.at,
        .critical_count = plan->critical_path.count,
    };
}

jm_status_t jm_plan(jm_graph_t *graph, const jm_plan_options_t *options, const jm_plan_t **plan)
{
    plan_options_t asked = {options->algorithm, options->seed, options->should_stop,
                            options->context};
    plan_t made;

    *plan = NULL;
    if (jm_graph_needs_cluster(graph))
        return error_status(error_set(FAULT_INPUT, "the flow has no processors to be planned on"));
    if (!plan_solve(&graph->problem, &asked, &made, error_fault()))
        return error_status(false);
    plan_clear(&graph->plan);
    graph->plan = made;
    plan_show(graph);
    *plan = &graph->shown;
    return JM_OK;
}
