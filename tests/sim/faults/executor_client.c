/* A client like Python's Executor: it adds calls without waiting for their commits, and reads
 * results early. Crashes that come by the clock would seldom meet such short work, so it brings on
 * its own. */
#include "common/task/early_results.h"
#include "tests/sim/faults/graphs.h"

#include <stdlib.h>
#include <string.h>

#define VALUE_BIT (1U << PB__STREAM__VALUE)
#define APPENDS_AT_ONCE 3

typedef struct {
    plan_t *plan;
    caller_t feeders[APPENDS_AT_ONCE];
    event_t feeding, crashing;
    early_results_t early;
    ranges_t wanted;
} executor_t;

static executor_t executors[PLANS_LIMIT];

static void on_crash(void *unused)
{
    (void)unused;
    if (scenario.faults_over || scenario.regime == REGIME_CALM)
        return;
    head_crash(one_in(2), mishaps_outage());
    if (scenario.regime == REGIME_ANYTHING && one_in(2))
        host_crash(&scenario.machines[chance_between(0, scenario.machine_count - 1)].host,
                   mishaps_outage());
}

static void crash_perhaps(executor_t *self)
{
    if (one_in(6))
        event_after(&self->crashing, chance_between(0, head.commit_time), on_crash, NULL);
}

static void on_appended(void *owner, const Pb__Message *reply)
{
    const plan_t *plan = ((executor_t *)owner)->plan;

    expect(reply->body_case == PB__MESSAGE__BODY_JOB, "durability: job %lu refuses calls",
           plan->id);
}

static void append_send(plan_t *plan, caller_t *feeder)
{
    Pb__Append *append = caller_ask(feeder, PB__MESSAGE__BODY_APPEND, on_appended);
    uint32_t count = (uint32_t)chance_spread(1, plan->total - plan->sent);

    append->job = plan->id;
    append->first = plan->sent + 1;
    append->items = WIRE_NEW(&feeder->arena, items);
    append->items->n_sizes = count;
    append->items->sizes = arena_alloc(&feeder->arena, count * sizeof(uint32_t));
    memset(append->items->sizes, 0, count * sizeof(uint32_t));
    plan->sent += count;
    append->parents = dependencies_list(plan, append->first, &feeder->arena);
    append->close = plan->sent == plan->total;
}

static void feed(void *subject)
{
    executor_t *self = subject;
    caller_t *feeder = &self->feeders[chance_between(0, APPENDS_AT_ONCE - 1)];

    if (!feeder->request) {
        append_send(self->plan, feeder);
        crash_perhaps(self);
    }
    if (self->plan->sent < self->plan->total)
        event_after(&self->feeding, head.core ? chance_spread(10, 3 * head.commit_time) : SECOND,
                    feed, self);
}

static void values_see(const plan_t *plan, const Pb__Results *results)
{
    outcomes_reader_t reader = {.from = results->outcomes};
    uint64_t content;

    for (outcome_t outcome; reader.from && outcomes_next(&reader, &outcome);) {
        if (outcome.reason != PB__REASON__SUCCEEDED) {
            graph_on_unsuccessful(plan, &outcome);
        } else if (outcome.streams[PB__STREAM__VALUE].data) {
            memcpy(&content, outcome.streams[PB__STREAM__VALUE].data, sizeof content);
            graph_on_seen(plan, outcome.task, content);
        }
    }
}

static void on_destroyed(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    (void)reply;
    plan->gone = plan->done = true;
}

static void finish(executor_t *self)
{
    event_clear(&self->feeding);
    for (int i = 0; i < APPENDS_AT_ONCE; i++)
        self->feeders[i].request = NULL;
    client_control(self->plan, PB__CONTROL__ACTION__DESTROY);
    self->plan->caller.on_reply = on_destroyed;
}

static void on_results(void *owner, const Pb__Message *reply);

static void results_ask(executor_t *self)
{
    caller_t *caller = &self->plan->caller;
    Pb__ReadResults *read = caller_ask(caller, PB__MESSAGE__BODY_READ_RESULTS, on_results);
    Pb__Ranges wanted = ranges_view(&self->wanted);

    read->job = self->plan->id;
    read->wanted = wire_copy(&caller->arena, &wanted);
    read->streams = VALUE_BIT;
    read->wait = WAIT_LIMIT;
    if (!self->plan->audited)
        early_results_ask(&self->early, read, &caller->arena);
}

/* Unless a worker fails too, what was shown early is what the manager has in the end. */
static void reading_go_on(executor_t *self)
{
    if (self->wanted.count == 0 && !self->plan->audited && workers_are_reliable()) {
        self->plan->audited = true;
        ranges_add(&self->wanted, 1, self->plan->total);
    }
    (self->wanted.count ? results_ask : finish)(self);
}

static void on_results(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;
    executor_t *self = &executors[plan->number];
    bool usable = true;
    ranges_t covered;
    fault_t fault;

    expect(reply->body_case == PB__MESSAGE__BODY_RESULTS, "durability: job %lu cannot be read",
           plan->id);
    if (!plan->audited && !early_results_take(&self->early, reply->results, &usable, &fault)) {
        expect(!workers_are_reliable() && scenario.results_vary, "results: %s", fault.text);
        finish(self);
        return;
    }
    if (plan->audited && !workers_are_reliable()) {
        finish(self);
        return;
    }
    if (usable) {
        values_see(plan, reply->results);
        ranges_from_wire(reply->results->covered, &covered);
        for (size_t i = 0; i < covered.count; i++)
            ranges_remove(&self->wanted, covered.at[i].first, covered.at[i].last);
    }
    if (reply->results->early_batch)
        crash_perhaps(self);
    reading_go_on(self);
}

static void on_submitted(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;
    executor_t *self = &executors[plan->number];

    expect(reply->body_case == PB__MESSAGE__BODY_JOB, "job %s is refused", plan->options.name);
    for (int i = 0; i < APPENDS_AT_ONCE; i++)
        caller_open(&self->feeders[i], plan->options.name, scenario.people[plan->person], self);
    ranges_add(&self->wanted, 1, plan->total);
    feed(self);
    results_ask(self);
}

static void submit(void *subject)
{
    plan_t *plan = subject;

    graph_submit_begin(plan, on_submitted)->open = true;
}

void executor_plan_make(plan_t *plan, int number)
{
    graph_plan_begin(plan, number);
    executors[number] = (executor_t){.plan = plan};
    plan->total = GRAPH_TASKS;
    plan->task_time = chance_spread(10, head.commit_time);
    plan->has_parents = !one_in(3);
    plan->options.ephemeral = true;
    graph_tasks_draw(plan);
    for (uint32_t task = 1; task <= plan->total; task++)
        plan->tasks[task].large = one_in(20) ? plan->tasks[task].large : 0;
    caller_open(&plan->caller, plan->options.name, scenario.people[plan->person], plan);
    event_after(&plan->next, chance_between(0, scenario.span / 2), submit, plan);
}

void executors_clear(void)
{
    for (executor_t *self = executors; self < executors + PLANS_LIMIT; self++) {
        for (int i = 0; self->plan && i < APPENDS_AT_ONCE; i++)
            caller_close(&self->feeders[i]);
        event_clear(&self->crashing);
        early_results_free(&self->early);
        free(self->wanted.at);
        *self = (executor_t){0};
    }
}
