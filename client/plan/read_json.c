/* The planner's own JSON. A key that it does not know is refused, since a misspelt one would
 * silently change the answer. */
#include "client/plan/readers.h"
#include "common/base/text.h"

#include <math.h>
#include <string.h>

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define LEAST_RATE (1 / PLAN_VALUE_LIMIT)

static bool check_keys(json_t *object, const char *const *known, fault_t *fault)
{
    const char *key;
    json_t *value;
    bool is_right = json_is_object(object) ||
                    fault_set(fault, FAULT_INPUT, "expected an object in { }, with the keys");

    json_object_foreach (object, key, value)
        if (is_right && !text_is_among(key, known) &&
            !text_is_among(key, KEYS("name", "label", "comment", "description")))
            is_right = fault_set(fault, FAULT_INPUT, "unknown key '%.60s'; the keys are", key);
    for (size_t i = 0; !is_right && known[i]; i++)
        fault_record(fault, FAULT_INPUT, "%s%s %s", fault->text, i ? "," : "", known[i]);
    return is_right;
}

/* A null counts as absent. */
static json_t *member(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);

    return json_is_null(value) ? NULL : value;
}

static bool check_list(const json_t *value, const char *what, fault_t *fault)
{
    return !value || json_is_array(value) ||
           fault_set(fault, FAULT_INPUT, "'%s' must be a list in [ ]", what);
}

static bool read_rate(const json_t *value, const char *what, double *rate, fault_t *fault)
{
    return read_number(value, what, rate, fault) &&
           (!json_is_number(value) || *rate >= LEAST_RATE ||
            fault_set(fault, FAULT_INPUT, "%s must be above 0", what));
}

/* A list with a number for each processor, or one number for all. */
static bool read_each(const json_t *value, const char *what, plan_problem_t *problem,
                      const double **numbers, fault_t *fault)
{
    uint32_t count = problem->machine.processors;

    if (!value)
        return true;
    if (json_is_array(value) && json_array_size(value) != count)
        return fault_set(fault, FAULT_INPUT, "%s has %zu numbers, but there are %u processors",
                         what, json_array_size(value), count);

    double *each = arena_alloc(&problem->arena, count * sizeof *each);

    *numbers = each;
    for (uint32_t i = 0; i < count; i++) {
        const json_t *number = json_is_array(value) ? json_array_get(value, i) : value;

        if (json_is_null(number))
            return fault_set(fault, FAULT_INPUT, "%s has a null for processor %u", what, i);
        if (!read_number(number, what, &each[i], fault))
            return false;
    }
    return true;
}

static bool read_link(const json_t *list, uint32_t processors, plan_link_t *link, fault_t *fault)
{
    uint32_t ends[2];

    if (json_array_size(list) < 2 || json_array_size(list) > 4)
        return fault_set(fault, FAULT_INPUT, "expected [A, B], [A, B, RATE] or [A, B, RATE, COST]");
    for (size_t i = 0; i < 2; i++) {
        const json_t *value = json_array_get(list, i);
        double end = json_is_number(value) ? json_number_value(value) : -1;

        if (end < 0 || end >= processors || end != floor(end))
            return fault_set(fault, FAULT_INPUT, "its ends must be processors, from 0 to %u",
                             processors - 1);
        ends[i] = end;
    }
    *link = (plan_link_t){.a = ends[0], .b = ends[1]};
    return read_rate(json_array_get(list, 2), "its rate", &link->rate, fault) &&
           read_number(json_array_get(list, 3), "its cost", &link->cost, fault);
}

static bool read_links(const json_t *list, plan_problem_t *problem, fault_t *fault)
{
    if (!list || !json_is_array(list))
        return check_list(list, "links", fault);

    plan_machine_t *machine = &problem->machine;
    plan_link_t *links = arena_alloc(&problem->arena, (json_array_size(list) + 1) * sizeof *links);

    machine->links = links;
    machine->link_count = json_array_size(list);
    for (size_t i = 0; i < machine->link_count; i++)
        if (!read_link(json_array_get(list, i), machine->processors, &links[i], fault))
            return fault_set(fault, FAULT_INPUT, "links[%zu]: %s", i, fault->text);
    return true;
}

static bool read_machine(json_t *object, plan_problem_t *problem, fault_t *fault)
{
    plan_machine_t *machine = &problem->machine;
    const json_t *speeds = member(object, "speeds");

    if (!check_keys(object, KEYS("speeds", "rate", "message_startup", "process_startup", "links"),
                    fault) ||
        !check_list(speeds, "speeds", fault))
        return false;
    if (speeds)
        machine->processors = json_array_size(speeds);
    if (!machine->processors)
        return fault_set(fault, FAULT_INPUT, "'speeds' must list a speed for each processor");
    if (!read_each(speeds, "'speeds'", problem, &machine->speeds, fault))
        return false;
    for (uint32_t i = 0; speeds && i < machine->processors; i++)
        if (machine->speeds[i] < LEAST_RATE)
            return fault_set(fault, FAULT_INPUT, "the speed of processor %u must be above 0", i);
    return read_rate(member(object, "rate"), "'rate'", &machine->rate, fault) &&
           read_each(member(object, "message_startup"), "'message_startup'", problem,
                     &machine->message_startups, fault) &&
           read_each(member(object, "process_startup"), "'process_startup'", problem,
                     &machine->process_startups, fault) &&
           read_links(member(object, "links"), problem, fault);
}

static bool read_task(json_t *object, json_t *indexes, plan_problem_t *problem, fault_t *fault)
{
    const json_t *times = member(object, "times"), *work = member(object, "work");

    if (!check_keys(object, KEYS("id", "work", "times"), fault) ||
        !read_new_task(member(object, "id"), indexes, problem, fault))
        return false;

    plan_task_t *task = &problem->tasks.at[problem->tasks.count - 1];
    bool is_read = (times || work || fault_set(fault, FAULT_INPUT, "it needs 'work' or 'times'")) &&
                   check_list(times, "times", fault) &&
                   read_number(work, "'work'", &task->work, fault) &&
                   read_each(times, "'times'", problem, &task->times, fault);

    return is_read || fault_set(fault, FAULT_INPUT, "task '%.200s': %s", task->name, fault->text);
}

static bool read_edge(json_t *object, json_t *indexes, plan_problem_t *problem, fault_t *fault)
{
    plan_edge_t edge = {0};

    if (!check_keys(object, KEYS("from", "to", "data"), fault))
        return false;
    if (!member(object, "from") || !member(object, "to"))
        return fault_set(fault, FAULT_INPUT, "it needs 'from' and 'to'");
    if (!read_known_task(member(object, "from"), indexes, &edge.from, fault) ||
        !read_known_task(member(object, "to"), indexes, &edge.to, fault) ||
        !read_number(member(object, "data"), "'data'", &edge.data, fault))
        return false;
    VECTOR_PUSH(problem->edges, edge);
    return true;
}

bool read_own_json(json_t *root, plan_problem_t *problem, fault_t *fault)
{
    const json_t *tasks = member(root, "tasks"), *edges = member(root, "edges");
    json_t *machine = problem->machine.processors ? NULL : member(root, "machine");

    if (!check_keys(root, KEYS("tasks", "edges", "machine"), fault) ||
        !check_list(tasks, "tasks", fault) || !check_list(edges, "edges", fault))
        return false;
    for (size_t i = 0; !problem->machine.processors && i < json_array_size(tasks); i++)
        problem->machine.processors = json_array_size(member(json_array_get(tasks, i), "times"));
    if (machine && !read_machine(machine, problem, fault))
        return fault_set(fault, FAULT_INPUT, "machine: %s", fault->text);

    json_t *indexes = json_object();
    bool is_read = true;

    for (size_t i = 0; is_read && i < json_array_size(tasks); i++)
        is_read = read_task(json_array_get(tasks, i), indexes, problem, fault) ||
                  fault_set(fault, FAULT_INPUT, "tasks[%zu]: %s", i, fault->text);
    for (size_t i = 0; is_read && i < json_array_size(edges); i++)
        is_read = read_edge(json_array_get(edges, i), indexes, problem, fault) ||
                  fault_set(fault, FAULT_INPUT, "edges[%zu]: %s", i, fault->text);
    json_decref(indexes);
    return is_read;
}
