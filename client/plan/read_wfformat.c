/* WfFormat 1.5. Work is in seconds. An edge's data is the bytes of the files that the parent writes
 * and the child reads; the format has no network, so they move in no time until a rate is given. */
#include "client/plan/readers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const json_t *tasks;
    json_t *indexes;
    json_t *sizes;   /* by file */
    json_t *writers; /* by file: a list of tasks */
    plan_problem_t *problem;
    fault_t *fault;
} workflow_t;

static const char *text_at(const json_t *list, size_t index)
{
    return json_string_value(json_array_get(list, index)) ?: "";
}

static bool read_tasks(workflow_t *self)
{
    const json_t *task;
    size_t i;

    json_array_foreach (self->tasks, i, task) {
        const json_t *outputs = json_object_get(task, "outputFiles");

        if (!read_new_task(json_object_get(task, "id"), self->indexes, self->problem, self->fault))
            return fault_set(self->fault, FAULT_INPUT, "tasks[%zu]: %s", i, self->fault->text);
        for (size_t j = 0; j < json_array_size(outputs); j++) {
            if (!json_object_get(self->writers, text_at(outputs, j)))
                json_object_set_new(self->writers, text_at(outputs, j), json_array());
            json_array_append_new(json_object_get(self->writers, text_at(outputs, j)),
                                  json_integer(i));
        }
    }
    return true;
}

static bool read_run_times(workflow_t *self, const json_t *runs)
{
    const json_t *run;
    size_t i, timed = 0;

    json_array_foreach (runs, i, run) {
        const json_t *time = json_object_get(run, "runtimeInSeconds");
        uint32_t task;

        if (!read_known_task(json_object_get(run, "id"), self->indexes, &task, self->fault) ||
            !read_number(time, "'runtimeInSeconds'", &self->problem->tasks.at[task].work,
                         self->fault))
            return fault_set(self->fault, FAULT_INPUT, "execution.tasks[%zu]: %s", i,
                             self->fault->text);
        timed += json_is_number(time);
    }
    return timed || fault_set(self->fault, FAULT_INPUT,
                              "no task has a 'runtimeInSeconds' in workflow.execution.tasks");
}

static bool read_sizes(workflow_t *self, const json_t *files)
{
    const json_t *file;
    size_t i;

    json_array_foreach (files, i, file) {
        double size = 0;

        if (!read_number(json_object_get(file, "sizeInBytes"), "'sizeInBytes'", &size, self->fault))
            return fault_set(self->fault, FAULT_INPUT, "files[%zu]: %s", i, self->fault->text);
        json_object_set_new(self->sizes, json_string_value(json_object_get(file, "id")) ?: "",
                            json_real(size));
    }
    return true;
}

/* A file may give an edge at either end, or at both. */
static bool read_edges(workflow_t *self, uint32_t task, const char *key)
{
    const json_t *others = json_object_get(json_array_get(self->tasks, task), key);
    bool are_parents = strcmp(key, "parents") == 0;
    bool is_read = !others || json_is_null(others) || json_is_array(others) ||
                   fault_set(self->fault, FAULT_INPUT, "expected a list in [ ]");

    for (size_t i = 0; is_read && i < json_array_size(others); i++) {
        uint32_t other = 0;

        is_read = read_known_task(json_array_get(others, i), self->indexes, &other, self->fault);
        VECTOR_PUSH(self->problem->edges, (plan_edge_t){.from = are_parents ? other : task,
                                                        .to = are_parents ? task : other});
    }
    return is_read || fault_set(self->fault, FAULT_INPUT, "the %s of '%.200s': %s", key,
                                self->problem->tasks.at[task].name, self->fault->text);
}

static int compare_edges(const void *left, const void *right)
{
    const plan_edge_t *a = left, *b = right;

    if (a->to != b->to)
        return a->to < b->to ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

static void weigh_edges(workflow_t *self)
{
    plan_edge_t *edges = self->problem->edges.at;
    size_t count = 0;

    qsort(edges, self->problem->edges.count, sizeof *edges, compare_edges);
    for (size_t i = 0; i < self->problem->edges.count; i++)
        if (!count || compare_edges(&edges[count - 1], &edges[i]) != 0)
            edges[count++] = edges[i];
    self->problem->edges.count = count;
    for (uint32_t task = 0; task < self->problem->tasks.count; task++) {
        const json_t *inputs = json_object_get(json_array_get(self->tasks, task), "inputFiles");

        for (size_t i = 0; i < json_array_size(inputs); i++) {
            const json_t *writers = json_object_get(self->writers, text_at(inputs, i));

            for (size_t j = 0; j < json_array_size(writers); j++) {
                plan_edge_t key = {json_integer_value(json_array_get(writers, j)), task, 0};
                plan_edge_t *edge = bsearch(&key, edges, count, sizeof key, compare_edges);

                if (edge)
                    edge->data += json_real_value(json_object_get(self->sizes, text_at(inputs, i)));
            }
        }
    }
}

bool read_wfformat(const json_t *workflow, plan_problem_t *problem, fault_t *fault)
{
    const json_t *specification = json_object_get(workflow, "specification");
    const json_t *tasks = json_object_get(specification, "tasks");

    if (!json_is_array(tasks))
        return fault_set(fault, FAULT_INPUT,
                         "it has no list workflow.specification.tasks: convert it to WfFormat 1.5");

    workflow_t self = {tasks, json_object(), json_object(), json_object(), problem, fault};
    bool is_read =
        read_tasks(&self) && read_sizes(&self, json_object_get(specification, "files")) &&
        read_run_times(&self, json_object_get(json_object_get(workflow, "execution"), "tasks"));

    for (uint32_t task = 0; is_read && task < problem->tasks.count; task++)
        is_read = read_edges(&self, task, "parents") && read_edges(&self, task, "children");
    if (is_read && problem->edges.count)
        weigh_edges(&self);
    problem->machine.rate = INFINITY;
    json_decref(self.indexes);
    json_decref(self.sizes);
    json_decref(self.writers);
    return is_read;
}
