/* Jobs that wait for jobs, and tasks for tasks. None starts before what it waits for has truly
 * succeeded, and none is skipped unless some of that did not. */
#include "common/task/task_inputs.h"
#include "tests/sim/faults/scenario.h"

#include <string.h>

void dependencies_draw(plan_t *plan)
{
    int first = plan->number < scenario.first_late ? 0 : scenario.first_late;

    plan->has_parents = plan->feed != FEED_RANGE && !plan->feeder && one_in(2);
    if (plan->number == first || one_in(3))
        return;

    plan_t *upstream = &scenario.plans[chance_between(first, plan->number - 1)];

    if (upstream->abandoned || upstream->copied ||
        (plan->fed && (upstream == plan->fed || upstream->person != plan->person)))
        return;
    upstream->has_dependants = true;
    plan->upstream = upstream;
    plan->person = upstream->person;
    plan->link = ONE_OF(link_t, LINK_AFTER, LINK_EACH, LINK_END, LINK_ONE);
    plan->upstream_task = (uint32_t)chance_between(1, upstream->total);
    if (plan->link == LINK_EACH)
        plan->total = upstream->total;
}

void dependencies_name(plan_t *plan)
{
    Pb__JobOptions *options = &plan->options;

    options->feeds = plan->fed ? plan->fed->id : 0;
    if (!plan->upstream)
        return;
    options->after = options->after_each = options->after_end = (uint64_t *)&plan->upstream->id;
    options->after_tasks = &plan->upstream_task;
    options->n_after_tasks = plan->link == LINK_ONE;
    options->n_after = plan->link == LINK_AFTER || plan->link == LINK_ONE;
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

static bool waits_for_success(const plan_t *plan, uint32_t task, uint32_t upstream_task)
{
    return plan->link == LINK_AFTER || (plan->link == LINK_EACH && upstream_task == task) ||
           (plan->link == LINK_ONE && upstream_task == plan->upstream_task);
}

/* A job finishes without the tasks that were cancelled singly. */
bool dependencies_may_lack(const plan_t *plan, uint32_t upstream_task)
{
    return plan->link == LINK_AFTER && plan->upstream->tasks[upstream_task].cancel_asked;
}

/* A retry of a job that runs together takes back even the results that succeeded. */
uint32_t dependencies_sources(plan_t *plan, uint32_t task, source_t sources[SOURCES_LIMIT])
{
    uint32_t parents[PARENTS_LIMIT], count = parents_of(plan, task, parents);
    plan_t *upstream = plan->upstream;

    for (uint32_t i = 0; i < count; i++)
        sources[i] = (source_t){plan, parents[i]};
    if (upstream && !upstream->options.together_min && !job_may_stop(upstream) &&
        plan->link != LINK_END && !dependencies_may_lack(plan, plan->upstream_task))
        sources[count++] =
            (source_t){upstream, plan->link == LINK_EACH ? task : plan->upstream_task};
    return count;
}

/* Of a task that succeeded twice, all get the same value, and so does its client. */
void dependencies_value_check(source_t source, uint64_t value)
{
    fact_t *fact = &source.plan->tasks[source.task];

    expect(ledger_is_success_of(value, fact) && (!fact->used || fact->used_output == value),
           "dependencies: a wrong value is given for task %lu.%u", source.plan->id, source.task);
    fact->used = true;
    fact->used_output = value;
}

static void inputs_take(const run_t *run, size_t *offset, void *into, size_t size)
{
    expect(*offset + size <= run->inputs_size, "dependencies: task %lu.%u lacks an input",
           run->job->id, run->task);
    memcpy(into, run->inputs + *offset, size);
    *offset += size;
}

static void inputs_check(const run_t *run, const uint32_t *parents, uint32_t count)
{
    size_t offset = 0;

    for (uint32_t i = 0; i < count; i++) {
        task_input_t input;
        uint64_t value;

        inputs_take(run, &offset, &input, sizeof input);
        expect((input.task & ~TASK_INPUT_HAS_FILES) == parents[i],
               "dependencies: task %lu.%u has its inputs out of order", run->job->id, run->task);
        if (input.size >= TASK_INPUT_STORED)
            continue;
        inputs_take(run, &offset, &value, sizeof value);
        dependencies_value_check((source_t){plan_of(run), parents[i]}, value);
        expect(!(input.task & TASK_INPUT_HAS_FILES) ==
                   !(ledger_stored(value) >> PB__STREAM__FILES & 1),
               "dependencies: task %lu.%u is misled about a parent's files", run->job->id,
               run->task);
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
                       : fact->passed || !waits_for_success(plan, run->task, task) ||
                             dependencies_may_lack(plan, task);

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
    const plan_t *upstream = plan->upstream;
    uint32_t parents[PARENTS_LIMIT], count = parents_of(plan, task, parents);
    bool allowed = false;

    for (uint32_t i = 0; i < count; i++)
        allowed |= task_may_have_failed(plan, parents[i]);
    for (uint32_t other = 1; upstream && other <= upstream->total; other++)
        allowed |= waits_for_success(plan, task, other) && task_may_have_failed(upstream, other);
    return allowed;
}

static bool task_has_succeeded(const plan_t *plan, uint32_t task)
{
    return plan->tasks[task].seen && plan->tasks[task].result.reason == PB__REASON__SUCCEEDED;
}

/* A retry brings back what was skipped, so in the end each skip rests on a lasting failure. */
static bool skip_stands(const plan_t *plan, uint32_t task)
{
    const plan_t *upstream = plan->upstream;
    uint32_t parents[PARENTS_LIMIT], count = parents_of(plan, task, parents);
    bool stands = job_may_stop(plan) || (upstream && upstream->destroy_asked);

    for (uint32_t i = 0; i < count; i++)
        stands |= !task_has_succeeded(plan, parents[i]);
    for (uint32_t other = 1; upstream && other <= upstream->total; other++)
        stands |= waits_for_success(plan, task, other) && !task_has_succeeded(upstream, other);
    return stands || (upstream && plan->link == LINK_AFTER && !upstream->succeeded);
}

void dependencies_end_check(const plan_t *plan, const Pb__JobInfo *info)
{
    for (uint32_t task = 1; task <= info->total; task++) {
        const fact_t *fact = &plan->tasks[task];

        expect(fact->result.reason != PB__REASON__SKIPPED || skip_stands(plan, task),
               "dependencies: task %lu.%u stays skipped though all before it succeeded", plan->id,
               task);
        expect(!fact->used || fact->used_output == fact->output,
               "dependencies: task %lu.%u gave its dependants another value", plan->id, task);
    }
}
