/* Draws a job of a graph. Its client reads some results early and some lazily, meddles a little,
 * and in the end reads them all. */
#include "common/transfer/stored_stream.h"
#include "tests/sim/cluster/stored.h"
#include "tests/sim/faults/graphs.h"

#include <string.h>

#define VALUE_BIT (1U << PB__STREAM__VALUE)
#define FILES_BIT (1U << PB__STREAM__FILES)

static void step(void *subject);

static void step_soon(plan_t *plan)
{
    event_after(&plan->next, plan->whims ? chance_spread(10, scenario.span / 4) : 0, step, plan);
}

static void on_answer(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    if (plan->destroy_asked && (reply->body_case == PB__MESSAGE__BODY_DONE ||
                                is_refusal(reply, PB__REFUSAL__CAUSE__NOT_FOUND)))
        plan->gone = plan->done = true;
    else
        step_soon(plan);
}

static void on_submitted(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    if (reply->body_case == PB__MESSAGE__BODY_REFUSAL) {
        expect(plan->upstream && (plan->upstream->cancel_asked || plan->upstream->gone),
               "job %s is refused: %s", plan->options.name, reply->refusal->text);
        plan->gone = plan->done = true;
        return;
    }
    plan->acknowledged = reply->job->total;
    step_soon(plan);
}

static Pb__Items *items_make(plan_t *plan, uint32_t count)
{
    Pb__Items *items = WIRE_NEW(&plan->caller.arena, items);

    items->sizes = arena_alloc(&plan->caller.arena, count * sizeof *items->sizes);
    for (; items->n_sizes < count; plan->sent++)
        items->sizes[items->n_sizes++] = 0;
    return items;
}

Pb__Submit *graph_submit_begin(plan_t *plan, reply_handler_t *on_reply)
{
    Pb__Submit *request = caller_ask(&plan->caller, PB__MESSAGE__BODY_SUBMIT, on_reply);
    arena_t *arena = &plan->caller.arena;
    job_key_t key = plan_key(plan);

    request->key = (ProtobufCBinaryData){sizeof key, arena_copy(arena, &key, sizeof key)};
    request->spec = WIRE_NEW(arena, job_spec);
    request->spec->n_argv = 1;
    request->spec->argv = &plan->options.name;
    request->spec->function = true;
    request->options = &plan->options;
    return request;
}

static void submit(void *subject)
{
    plan_t *plan = subject;

    if (plan->upstream && !plan->upstream->acknowledged && !plan->upstream->gone) {
        event_after(&plan->next, scenario.span / 16, submit, plan);
        return;
    }
    dependencies_name(plan);

    Pb__Submit *request = graph_submit_begin(plan, on_submitted);

    request->open = plan->feed == FEED_OPEN;
    plan->complete = !request->open;
    request->items =
        items_make(plan, request->open ? (uint32_t)chance_between(1, plan->total) : plan->total);
    request->parents = dependencies_list(plan, 1, &plan->caller.arena);
}

static void append_rest(plan_t *plan)
{
    Pb__Append *append = caller_ask(&plan->caller, PB__MESSAGE__BODY_APPEND, on_answer);

    append->job = plan->id;
    append->first = plan->sent + 1;
    append->items = items_make(plan, plan->total - plan->sent);
    append->parents = dependencies_list(plan, append->first, &plan->caller.arena);
    append->close = plan->complete = true;
}

static void on_fetched(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;
    Pb__FileRef file = plan->unfetched.at[--plan->unfetched.count];

    if (!plan->read_waits && is_refusal(reply, PB__REFUSAL__CAUSE__FAILED)) {
        graph_on_unsuccessful(plan, &(outcome_t){file.task, .reason = PB__REASON__WORKER_LOST});
        step_soon(plan);
        return;
    }
    expect(reply->body_case == PB__MESSAGE__BODY_CHUNK,
           "durability: a stream of task %lu.%u was named, and is not there", plan->id, file.task);
    graph_on_seen(plan, file.task, stored_content(reply));
    step_soon(plan);
}

static void outcome_take(plan_t *plan, const outcome_t *outcome)
{
    if (outcome->reason != PB__REASON__SUCCEEDED) {
        graph_on_unsuccessful(plan, outcome);
        return;
    }
    expect(!plan->options.temporary || !outcome->streams[PB__STREAM__FILES].size,
           "files: the temporary ones of task %lu.%u reach a client", plan->id, outcome->task);
    for (Pb__Stream s = 0; s < PB__STREAM__NOTE; s++) {
        const stream_t *stream = &outcome->streams[s];
        uint64_t content;

        if (stream->data) {
            memcpy(&content, stream->data, sizeof content);
            graph_on_seen(plan, outcome->task, content);
        } else if (stream->size && !(plan->reads_lazily && s == PB__STREAM__VALUE)) {
            VECTOR_PUSH(plan->unfetched, stream_ref(plan->id, outcome->task, outcome->attempt, s));
        }
    }
}

static void on_results(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    expect(reply->body_case == PB__MESSAGE__BODY_RESULTS, "durability: job %lu cannot be read",
           plan->id);

    const Pb__Results *results = reply->results;
    outcomes_reader_t reader = {.from = results->outcomes};

    for (outcome_t outcome; reader.from && outcomes_next(&reader, &outcome);)
        outcome_take(plan, &outcome);
    if (!plan->audited) {
        step_soon(plan);
        return;
    }
    plan->ended = results->job->ended && reader.index == results->job->total;
    expect(plan->ended || plan->options.temporary || plan->frees || plan->upstream ||
               plan->has_dependants,
           "durability: job %lu had ended, and does not have its results", plan->id);
    event_after(&plan->next, plan->ended ? 0 : MAX(agenda_now() / 8, SECOND), step, plan);
}

static void results_ask(plan_t *plan, range_t tasks, uint32_t streams, bool lazy)
{
    Pb__ReadResults *read = caller_ask(&plan->caller, PB__MESSAGE__BODY_READ_RESULTS, on_results);

    read->job = plan->id;
    read->wanted = caller_range(&plan->caller, tasks.first, tasks.last);
    read->streams = streams;
    read->lazy = plan->reads_lazily = lazy;
    read->underway = one_in(2);
    plan->read_waits = one_in(2);
    read->wait = plan->read_waits ? (uint64_t)scenario.span / 4 : 0;
}

static void control(plan_t *plan, Pb__Control__Action action, uint32_t task)
{
    Pb__Control *request = client_control(plan, action);

    request->tasks = task ? caller_range(&plan->caller, task, task) : NULL;
    plan->caller.on_reply = on_answer;
    plan->cancel_asked |= action == PB__CONTROL__ACTION__CANCEL;
    plan->tasks[task].cancel_asked |= task && action == PB__CONTROL__ACTION__CANCEL;
    plan->retries_asked += action == PB__CONTROL__ACTION__RETRY;
    plan->frees |= action == PB__CONTROL__ACTION__FREE;
}

static void meddle(plan_t *plan)
{
    uint32_t task = (uint32_t)chance_between(1, plan->sent);
    int64_t whim = chance_between(0, 39);

    plan->whims--;
    if (whim < 2)
        control(plan, PB__CONTROL__ACTION__CANCEL, whim ? task : 0);
    else if (whim < 3)
        control(plan, PB__CONTROL__ACTION__DESTROY, 0);
    else if (whim < 7)
        control(plan, PB__CONTROL__ACTION__RETRY, 0);
    else if (whim < 15 && plan->complete)
        control(plan, PB__CONTROL__ACTION__FREE, task);
    else
        results_ask(plan, one_in(3) ? (range_t){1, plan->sent} : (range_t){task, task},
                    ONE_OF(uint32_t, 0, 1, VALUE_BIT, VALUE_BIT, FILES_BIT, ~0U), one_in(2));
}

static void on_described(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    expect(reply->body_case == PB__MESSAGE__BODY_JOB, "durability: job %lu is gone", plan->id);
    plan->ended = reply->job->ended;
    step_soon(plan);
}

static void end_await(plan_t *plan)
{
    Pb__Describe *describe = caller_ask(&plan->caller, PB__MESSAGE__BODY_DESCRIBE, on_described);

    describe->job = plan->id;
    describe->wait = WAIT_LIMIT;
}

static void step(void *subject)
{
    plan_t *plan = subject;

    if (plan->unfetched.count)
        *stored_get(&plan->caller, on_fetched) = plan->unfetched.at[plan->unfetched.count - 1];
    else if (plan->whims && (plan->complete || one_in(2)))
        meddle(plan);
    else if (!plan->complete)
        append_rest(plan);
    else if (!plan->ended && plan->audited)
        results_ask(plan, (range_t){1, plan->total}, ~0U, false);
    else if (!plan->ended)
        end_await(plan);
    else
        plan->done = true;
}

void graph_audit(plan_t *plan)
{
    plan->audited = true;
    plan->done = plan->ended = plan->gone;
    if (!plan->gone)
        step(plan);
}

void graph_destroy(plan_t *plan)
{
    plan->done = plan->gone;
    if (!plan->gone)
        control(plan, PB__CONTROL__ACTION__DESTROY, 0);
}

void graph_tasks_draw(plan_t *plan)
{
    unsigned varying_one_in = scenario.results_vary ? ONE_OF(unsigned, 1, 3) : 0;

    plan->tasks = mem_zeroed((plan->total + 1) * sizeof *plan->tasks);
    for (fact_t *fact = plan->tasks + 1; fact <= plan->tasks + plan->total; fact++) {
        fact->varies = one_in(varying_one_in);
        fact->large = ONE_OF(uint32_t, 0, VALUE_BIT, FILES_BIT, VALUE_BIT | FILES_BIT,
                             VALUE_BIT | FILES_BIT | 1U << PB__STREAM__STDERR);
        fact->nature = !plan->options.at_most_once && one_in(30) ? NATURE_FLAKY : NATURE_GOOD;
    }
}

void graph_plan_begin(plan_t *plan, int number)
{
    static char *const names[PLANS_LIMIT] = {"g0", "g1", "g2", "g3", "g4", "g5"};

    *plan = (plan_t){.number = number,
                     .person = 1,
                     .feed = one_in(3) ? FEED_OPEN : FEED_ITEMS,
                     .options = PB__JOB_OPTIONS__INIT,
                     .total = (uint32_t)chance_spread(1, GRAPH_TASKS),
                     .task_time = chance_spread(scenario.span / 200, scenario.span / 8),
                     .whims = ONE_OF(unsigned, 0, 2, 5, 12)};
    plan->options.name = names[number];
}

void graph_plan_make(plan_t *plan, int number)
{
    Pb__JobOptions *options = &plan->options;

    graph_plan_begin(plan, number);
    options->temporary = one_in(3);
    options->at_most_once = one_in(12);
    options->speculate = !options->at_most_once && one_in(6);
    options->retries = one_in(2);
    options->after_end_files = true;
    dependencies_draw(plan);
    options->reuse = plan->total % 5 == 0; /* as in plans.c */
    graph_tasks_draw(plan);
    caller_open(&plan->caller, options->name, scenario.people[plan->person], plan);
    event_after(&plan->next, one_in(2) ? 0 : chance_between(0, scenario.span / 2), submit, plan);
}
