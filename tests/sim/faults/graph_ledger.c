/* A result is a number that follows from its task and its inputs, and for some tasks from chance.
 * So whatever a client sees says which result of each earlier task went into it. All that clients
 * see has to agree on one result for each task. */
#include "tests/sim/faults/graphs.h"

#include <string.h>

typedef struct {
    uint64_t content;
    const plan_t *plan;
    uint32_t task;
    graph_input_t inputs[GRAPH_INPUTS];
    size_t count;
} result_t;

typedef uint64_t contents_t[PLANS_LIMIT][GRAPH_TASKS + 1];

static VECTOR(result_t) results;
static contents_t seen;
static uint64_t starts;
static uint32_t losses; /* of leases and of results, by the manager's count */

uint64_t graph_result_make(const plan_t *plan, uint32_t task, const graph_input_t *inputs,
                           size_t count)
{
    result_t result = {chance_mix((uint64_t)plan->number, task), plan, task, .count = count};

    for (size_t i = 0; i < count; i++)
        result.content = chance_mix(result.content, inputs[i].content);
    if (plan->tasks[task].varies)
        result.content = chance_mix(result.content, results.count);
    result.content = result.content >> 1 | 1;
    memcpy(result.inputs, inputs, count * sizeof *inputs);
    VECTOR_PUSH(results, result);
    return result.content;
}

static bool plan_is_meddled_with(const plan_t *plan)
{
    return plan->cancel_asked || plan->retries_asked;
}

static bool any_plan(bool test(const plan_t *plan))
{
    for (int i = 0; i < scenario.plan_count; i++)
        if (test(&scenario.plans[i]))
            return true;
    return false;
}

static bool plan_lets_go(const plan_t *plan)
{
    return plan->options.temporary || plan->frees;
}

void graph_on_start(const plan_t *plan, uint32_t task)
{
    fact_t *fact = &plan->tasks[task];

    expect(!fact->starts || !plan->options.at_most_once || plan->retries_asked,
           "at most once: task %lu.%u runs again", plan->id, task);
    expect(!fact->starts || !workers_are_reliable() || plan->options.speculate ||
               fact->nature == NATURE_FLAKY || any_plan(plan_is_meddled_with) ||
               any_plan(plan_lets_go),
           "once: task %lu.%u starts again though nothing was lost", plan->id, task);
    fact->starts++;
    starts++;
}

static const result_t *result_find(const plan_t *plan, uint32_t task, uint64_t content)
{
    for (size_t i = 0; i < results.count; i++)
        if (results.at[i].content == content && results.at[i].plan == plan &&
            results.at[i].task == task)
            return &results.at[i];
    trace_failure("results: no run of task %lu.%u gave the result that it has", plan->id, task);
}

/* Inputs come from earlier jobs and tasks, so one pass from the end meets them all. */
static void agreement_check(void)
{
    contents_t known;

    memcpy(known, seen, sizeof known);
    for (const plan_t *plan = scenario.plans + scenario.plan_count; plan-- > scenario.plans;) {
        for (uint32_t task = plan->total; task > 0; task--) {
            uint64_t content = known[plan->number][task];
            const result_t *result = content ? result_find(plan, task, content) : NULL;

            for (size_t i = 0; result && i < result->count; i++) {
                graph_input_t input = result->inputs[i];
                uint64_t *other = &known[input.plan->number][input.task];

                expect(input.content, "dependencies: task %lu.%u was made without an input",
                       plan->id, task);
                expect(!*other || *other == input.content,
                       "results: task %lu.%u was made from another result of task %lu.%u", plan->id,
                       task, input.plan->id, input.task);
                *other = input.content;
            }
        }
    }
}

void graph_on_seen(const plan_t *plan, uint32_t task, uint64_t content)
{
    uint64_t *before = &seen[plan->number][task];

    if (*before == content)
        return;
    expect(!*before, "results: task %lu.%u has a second one", plan->id, task);
    *before = content;
    agreement_check();
}

static bool plan_may_fail(const plan_t *plan)
{
    bool results_go = !workers_are_reliable() || any_plan(plan_lets_go);

    for (uint32_t task = 1; task <= plan->total; task++)
        if ((plan->tasks[task].varies && results_go) ||
            (plan->tasks[task].nature == NATURE_FLAKY && !plan->options.retries))
            return true;
    return plan->cancel_asked || (plan->options.at_most_once && !workers_are_reliable());
}

/* The loss of a result that comes out the same again costs only time. */
void graph_on_unsuccessful(const plan_t *plan, const outcome_t *outcome)
{
    expect(any_plan(plan_may_fail) || losses > LOSSES_ALLOWED,
           "results: task %lu.%u should not end as %s", plan->id, outcome->task,
           pb__reason__descriptor.values[outcome->reason].name);
}

void graph_on_taken(const batch_t *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const record_t *record = batch->at[i].outgoing ? NULL : &batch->at[i].record;

        if (record && record->kind == RECORD_JOB_NEW)
            plan_named(record->new_job.terms->options.name)->id = record->new_job.row.id;
        if (record && record->kind == RECORD_SPAN)
            losses = MAX(losses, record->span.losses + 1);
        if (record && record->kind == RECORD_HELD)
            losses = MAX(losses, record->held.losses);
    }
}

uint64_t graph_ledger_clear(void)
{
    uint64_t count = starts;

    results.count = starts = losses = 0;
    memset(seen, 0, sizeof seen);
    return count;
}
