/* Jobs that wait for jobs, and tasks for tasks. None starts before what it waits for has truly
 * succeeded, and none is skipped unless some of that did not. */
#include "common/task_inputs.h"
#include "tests/sim/faults/scenario.h"

#include <string.h>

#define PARENTS_LIMIT 3

void dependencies_draw(plan_t *plan)
{
    plan->has_parents = plan->feed != FEED_RANGE && one_in(3);
    if (plan->number == 0 || one_in(3))
        return;

    plan_t *upstream = &scenario.plans[chance_between(0, plan->number - 1)];

    if (upstream->abandoned || upstream->copied)
        return;
    upstream->has_dependants = true;
    plan->upstream = upstream;
    plan->person = upstream->person;
    plan->link = ONE_OF(link_t, LINK_AFTER, LINK_EACH, LINK_END);
    if (plan->link == LINK_EACH)
        plan->total = upstream->total;
}

void dependencies_name(plan_t *plan)
{
    Pb__JobOptions *options = &plan->options;

    if (!plan->upstream)
        return;
    options->after = options->after_each = options->after_end = (uint64_t *)&plan->upstream->id;
    options->n_after = plan->link == LINK_AFTER;
    options->n_after_each = plan->link == LINK_EACH;
    options->n_after_end = plan->link == LINK_END;
}

static uint32_t parents_of(const plan_t *plan, uint32_t task, uint32_t parents[PARENTS_LIMIT])
{
    uint64_t bits = chance_mix(plan->total, task);
    uint32_t count = plan->has_parents && task > 1 ? (uint32_t)(bits % (PARENTS_LIMIT + 1)) : 0;

    for (uint32_t i = 0; i < count; i++)
        parents[i] = task - 1 - (uint32_t)(chance_mix(bits, i) % MIN(task - 1, 8));
    return count;
}

Pb__Parents *dependencies_list(const plan_t *plan, uint32_t first, arena_t *arena)
{
    Pb__Parents *list = WIRE_NEW(arena, parents);
    size_t count = plan->sent + 1 - first;

    list->counts = arena_alloc(arena, count * sizeof(uint32_t));
    list->tasks = arena_alloc(arena, count * PARENTS_LIMIT * sizeof(uint32_t));
    for (uint32_t task = first; task <= plan->sent; task++)
        list->n_tasks += list->counts[list->n_counts++] =
            parents_of(plan, task, list->tasks + list->n_tasks);
    return plan->has_parents ? list : NULL;
}

static void inputs_check(const run_t *run, const uint32_t *parents, uint32_t count)
{
    size_t offset = 0;

    for (uint32_t i = 0; i < count; i++) {
        task_input_t input;
        uint64_t value;

        expect(offset + sizeof input + sizeof value <= run->inputs_size,
               "dependencies: task %lu.%u lacks an input", run->job->id, run->task);
        memcpy(&input, run->inputs + offset, sizeof input);
        memcpy(&value, run->inputs + offset + sizeof input, sizeof value);
        offset += sizeof input + sizeof value;
        expect(input.task == parents[i] &&
                   ledger_is_success_of(value, &plan_of(run)->tasks[parents[i]]),
               "dependencies: task %lu.%u has a wrong input", run->job->id, run->task);
    }
}

void dependencies_start_check(const run_t *run)
{
    const plan_t *plan = plan_of(run), *upstream = plan->upstream;
    uint32_t parents[PARENTS_LIMIT], count = parents_of(plan, run->task, parents);

    for (uint32_t i = 0; i < count; i++)
        expect(plan->tasks[parents[i]].passed, "dependencies: task %lu.%u starts before task %u",
               run->job->id, run->task, parents[i]);
    if (plan->function)
        inputs_check(run, parents, count);
    for (uint32_t task = 1; upstream && task <= upstream->acknowledged; task++) {
        const fact_t *fact = &upstream->tasks[task];
        bool met = plan->link == LINK_END
                       ? fact->latest_started || !workers_are_reliable() || fact->cancel_asked ||
                             job_may_stop(upstream) || upstream->upstream || upstream->has_parents
                       : fact->passed || (plan->link == LINK_EACH && task != run->task);

        expect(met, "dependencies: task %lu.%u starts before task %lu.%u", run->job->id, run->task,
               upstream->id, task);
    }
}

/* As far as can be told without the manager. */
static bool task_may_have_failed(const plan_t *plan, uint32_t task)
{
    const fact_t *fact = &plan->tasks[task];

    return !fact->passed || fact->cancel_asked || job_may_stop(plan) || plan->retries_asked ||
           !workers_are_reliable();
}

bool dependencies_allow_skip(const plan_t *plan, uint32_t task)
{
    const plan_t *upstream = plan->link == LINK_END ? NULL : plan->upstream;
    uint32_t parents[PARENTS_LIMIT], count = parents_of(plan, task, parents);
    bool allowed = false;

    for (uint32_t i = 0; i < count; i++)
        allowed |= task_may_have_failed(plan, parents[i]);
    for (uint32_t other = 1; upstream && other <= upstream->total; other++)
        allowed |=
            (plan->link == LINK_AFTER || other == task) && task_may_have_failed(upstream, other);
    return allowed;
}
