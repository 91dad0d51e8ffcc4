/* The Standard Task Graph format: the number of tasks, then for each a row of its number, its time,
 * the number of its parents, and those. With communication costs, each parent has a line of its own
 * with the cost. Tasks 0 and N + 1 are dummies. */
#include "client/plan/readers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS " \t"

typedef struct {
    const char *rest;
    size_t line;
    VECTOR(double) row;
    fault_t *fault;
} stg_t;

/* Skips comments and empty lines; the row is empty at the end of the text. */
static bool next_row(stg_t *stg)
{
    for (stg->row.count = 0; !stg->row.count && *stg->rest;) {
        const char *at = stg->rest;

        stg->line++;
        while (at += strspn(at, SEPARATORS), !strchr("#\r\n", *at)) {
            size_t length = strcspn(at, SEPARATORS "#\r\n");
            char *end;
            double value = strtod(at, &end);

            if (end != at + length || !(value >= 0 && value <= PLAN_VALUE_LIMIT))
                return fault_set(stg->fault, FAULT_INPUT,
                                 "line %zu: '%.*s' is not a number from 0 up, as a file in STG "
                                 "form needs",
                                 stg->line, (int)MIN(length, 40), at);
            VECTOR_PUSH(stg->row, value);
            at = end;
        }
        at += strcspn(at, "\r\n");
        stg->rest = at + (at[0] == '\r' && at[1] == '\n' ? 2 : *at != 0);
    }
    return true;
}

static bool add_edge(stg_t *stg, plan_problem_t *problem, size_t rows, double parent, double data)
{
    if (parent != floor(parent) || parent >= rows)
        return fault_set(stg->fault, FAULT_INPUT, "line %zu: there is no task %g", stg->line,
                         parent);
    VECTOR_PUSH(problem->edges, (plan_edge_t){parent, problem->tasks.count - 1, data});
    return true;
}

static bool read_task(stg_t *stg, plan_problem_t *problem, size_t rows)
{
    size_t number = problem->tasks.count;

    if (stg->row.count < 3 || stg->row.at[0] != number)
        return fault_set(stg->fault, FAULT_INPUT,
                         "line %zu should be task %zu: its number, its time, and how many parents "
                         "it has",
                         stg->line, number);

    double parents = stg->row.at[2];
    size_t listed = stg->row.count - 3;

    VECTOR_PUSH(problem->tasks, (plan_task_t){.name = arena_format(&problem->arena, "%zu", number),
                                              .work = stg->row.at[1]});
    for (size_t i = 0; i < listed; i++)
        if (!add_edge(stg, problem, rows, stg->row.at[3 + i], 0))
            return false;
    for (bool has_costs = !listed; has_costs && listed < parents; listed++) {
        if (!next_row(stg))
            return false;
        if (stg->row.count != 2)
            break;
        if (!add_edge(stg, problem, rows, stg->row.at[0], stg->row.at[1]))
            return false;
    }
    return listed == parents ||
           fault_set(stg->fault, FAULT_INPUT, "line %zu: task %zu has %g parents but lists %zu",
                     stg->line, number, parents, listed);
}

/* The dummies go, unless the file has made real tasks of them. */
static void drop_dummies(plan_problem_t *problem)
{
    size_t last = problem->tasks.count - 1, kept = 0;

    if (problem->tasks.at[0].work > 0 || problem->tasks.at[last].work > 0)
        return;
    for (size_t i = 0; i < problem->edges.count; i++) {
        plan_edge_t edge = problem->edges.at[i];

        if (edge.to == 0 || edge.from == last || (edge.data > 0 && (!edge.from || edge.to == last)))
            return;
    }
    for (size_t i = 0; i < problem->edges.count; i++) {
        plan_edge_t edge = problem->edges.at[i];

        if (edge.from != 0 && edge.to != last)
            problem->edges.at[kept++] = (plan_edge_t){edge.from - 1, edge.to - 1, edge.data};
    }
    problem->edges.count = kept;
    problem->tasks.count -= 2;
    memmove(problem->tasks.at, problem->tasks.at + 1,
            problem->tasks.count * sizeof *problem->tasks.at);
}

static bool read_rows(stg_t *stg, plan_problem_t *problem)
{
    if (!next_row(stg) || stg->row.count != 1 || stg->row.at[0] != floor(stg->row.at[0]) ||
        stg->row.at[0] > PLAN_TASKS_LIMIT)
        return fault_set(stg->fault, FAULT_INPUT,
                         "it begins neither with { as JSON does, nor with the number of tasks (at "
                         "most %d) as a file in STG form does",
                         PLAN_TASKS_LIMIT);

    size_t rows = (size_t)stg->row.at[0] + 2;

    while (next_row(stg)) {
        if (!stg->row.count && problem->tasks.count == rows) {
            drop_dummies(problem);
            return true;
        }
        if (!stg->row.count || problem->tasks.count == rows)
            return fault_set(stg->fault, FAULT_INPUT,
                             "line %zu: the first line promises %zu tasks and two dummies, but "
                             "the file %s",
                             stg->line, rows - 2, stg->row.count ? "goes on" : "ends early");
        if (!read_task(stg, problem, rows))
            return false;
    }
    return false;
}

bool read_stg(const char *text, plan_problem_t *problem, fault_t *fault)
{
    stg_t stg = {.rest = text, .fault = fault};
    bool is_read = read_rows(&stg, problem);

    free(stg.row.at);
    return is_read;
}
