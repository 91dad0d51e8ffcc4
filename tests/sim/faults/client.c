/* A job's client: it submits, feeds, meddles as the whim takes it, and reads every result. */
#include "tests/sim/faults/scenario.h"

#include <string.h>

static void client_step(void *subject);

void client_pause(plan_t *plan)
{
    bool meddles = plan->whims > 0 || plan->mail.steps > 0 || !plan->complete;

    event_after(&plan->next, meddles ? chance_spread(10, scenario.span / 4) : 0, client_step, plan);
}

static const Pb__JobInfo *info_take(plan_t *plan, const Pb__Message *reply)
{
    expect(reply->body_case != PB__MESSAGE__BODY_REFUSAL, "durability: job %lu (%s) is refused: %s",
           plan->id, plan->options.name, reply->refusal->text);

    const Pb__JobInfo *info =
        reply->body_case == PB__MESSAGE__BODY_RESULTS ? reply->results->job : reply->job;

    expect(!plan->id || info->id == plan->id, "job %lu is now job %lu", plan->id, info->id);
    expect((info->total >= plan->acknowledged || plan->copied) && info->total <= plan->sent,
           "durability: job %lu has %u tasks, of %u sent and %u acknowledged", info->id,
           info->total, plan->sent, plan->acknowledged);
    expect(info->waiting + info->running + info->succeeded + info->failed + info->cancelled +
                   info->skipped ==
               info->total,
           "the counts of job %lu do not add up", info->id);
    plan->id = info->id;
    plan->caller.database = reply->database;
    plan->acknowledged = info->total;
    return info;
}

static void on_job(void *owner, const Pb__Message *reply)
{
    info_take(owner, reply);
    client_pause(owner);
}

static Pb__Items *items_make(plan_t *plan, uint32_t count)
{
    arena_t *arena = &plan->caller.arena;
    Pb__Items *items = WIRE_NEW(arena, items);

    items->n_sizes = count;
    items->sizes = arena_alloc(arena, count * sizeof *items->sizes);
    items->data.data = arena_alloc(arena, count * sizeof(uint64_t));
    for (uint32_t i = 0; i < count; i++) {
        items->sizes[i] =
            (uint32_t)ledger_item(plan, ++plan->sent, items->data.data + items->data.len);
        items->data.len += items->sizes[i];
    }
    return items;
}

static Pb__JobSpec *spec_make(plan_t *plan)
{
    arena_t *arena = &plan->caller.arena;
    Pb__JobSpec *spec = WIRE_NEW(arena, job_spec);

    spec->n_argv = 1;
    spec->argv = &plan->options.name;
    spec->function = plan->function;
    if (plan->feed == FEED_RANGE) {
        Pb__Axis *axis = WIRE_NEW(arena, axis);
        Pb__NumberRun *run = WIRE_NEW(arena, number_run);

        run->step = 1;
        run->count = plan->sent = plan->total;
        axis->n_numbers = spec->n_axes = 1;
        axis->numbers = arena_copy(arena, &run, sizeof run);
        spec->axes = arena_copy(arena, &axis, sizeof axis);
    }
    return spec;
}

static bool may_be_gone(const plan_t *plan)
{
    return plan && (plan->destroy_asked || !plan->id);
}

static bool is_yet_to_come(const plan_t *plan)
{
    return plan && !plan->id && !plan->gone;
}

static void on_submitted(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;
    const plan_t *upstream = plan->upstream;
    bool may_be_short =
        upstream && (plan->link == LINK_EACH || plan->link == LINK_ONE) && job_may_stop(upstream);

    if (((may_be_gone(upstream) || may_be_gone(plan->fed)) &&
         is_refusal(reply, PB__REFUSAL__CAUSE__NOT_FOUND)) ||
        (may_be_short && is_refusal(reply, PB__REFUSAL__CAUSE__INVALID)))
        plan->gone = plan->done = true;
    else
        on_job(plan, reply);
}

static void client_submit(void *subject)
{
    plan_t *plan = subject;

    if (is_yet_to_come(plan->upstream) || is_yet_to_come(plan->fed)) {
        event_after(&plan->next, scenario.span / 8, client_submit, plan);
        return;
    }
    if (plan->fed && !plan->fed->id) {
        plan->gone = plan->done = true;
        return;
    }
    dependencies_name(plan);

    Pb__Submit *submit = caller_ask(&plan->caller, PB__MESSAGE__BODY_SUBMIT, on_submitted);
    job_key_t key = plan_key(plan);

    submit->key =
        (ProtobufCBinaryData){sizeof key, arena_copy(&plan->caller.arena, &key, sizeof key)};
    submit->spec = spec_make(plan);
    submit->options = &plan->options;
    submit->hold = plan->held = plan->hold;
    submit->open = plan->feed == FEED_OPEN;
    submit->staged = plan->feed == FEED_STAGED;
    plan->complete = plan->feeder || (!submit->open && !submit->staged);
    plan->met_all_workers =
        head.core && core_summary(head.core).workers == (uint32_t)scenario.machine_count;
    if (plan->feeder)
        submit->items = items_make(plan, 0);
    else if (plan->feed != FEED_RANGE)
        submit->items = items_make(plan, plan->complete ? plan->total
                                                        : (uint32_t)chance_between(0, plan->total));
    if (plan->copied) {
        submit->items->n_sizes = 1;
        submit->items->data.len = submit->items->sizes[0];
    }
    submit->parents = dependencies_list(plan, 1, &plan->caller.arena);
}

static void on_appended(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    if (job_may_stop(plan) && is_refusal(reply, PB__REFUSAL__CAUSE__INVALID)) {
        plan->complete = true;
        client_pause(plan);
        return;
    }
    plan->acknowledged = plan->sent;
    on_job(plan, reply);
}

static void client_append(plan_t *plan)
{
    Pb__Append *append = caller_ask(&plan->caller, PB__MESSAGE__BODY_APPEND, on_appended);
    uint32_t left = plan->total - plan->sent;

    append->job = plan->id;
    append->first = plan->sent + 1;
    append->items = items_make(plan, one_in(3) ? left : (uint32_t)chance_between(0, left));
    append->parents = dependencies_list(plan, append->first, &plan->caller.arena);
    plan->complete = plan->sealed = plan->sent == plan->total;
    append->seal = append->close = plan->complete;
}

/* An ended job has no place in the queue, and a user may not pass another's job. */
static void on_controlled(void *owner, const Pb__Message *reply)
{
    if (is_refusal(reply, PB__REFUSAL__CAUSE__INVALID) ||
        is_refusal(reply, PB__REFUSAL__CAUSE__FORBIDDEN))
        client_pause(owner);
    else
        on_job(owner, reply);
}

static void on_gone(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    if (plan->has_dependants && is_refusal(reply, PB__REFUSAL__CAUSE__INVALID)) {
        client_pause(plan);
        return;
    }
    expect(is_refusal(reply, PB__REFUSAL__CAUSE__NOT_FOUND) ||
               reply->body_case == PB__MESSAGE__BODY_DONE,
           "durability: job %lu should be gone", plan->id);
    plan->gone = plan->done = true;
}

Pb__Control *client_control(plan_t *plan, Pb__Control__Action action)
{
    bool destroy = action == PB__CONTROL__ACTION__DESTROY;
    Pb__Control *control =
        caller_ask(&plan->caller, PB__MESSAGE__BODY_CONTROL, destroy ? on_gone : on_controlled);

    control->job = plan->id;
    control->action = action;
    plan->destroy_asked |= destroy;
    plan->cancel_asked |= destroy;
    return control;
}

static void client_cancel(plan_t *plan)
{
    client_control(plan, PB__CONTROL__ACTION__CANCEL);
    plan->cancel_asked = true;
}

static void client_cancel_some(plan_t *plan, Pb__Control__Action action)
{
    uint32_t first = (uint32_t)chance_between(1, plan->total);
    uint32_t last = (uint32_t)chance_between(first, MIN(first + 8, plan->total));
    Pb__Control *control = client_control(plan, action);

    control->tasks = caller_range(&plan->caller, first, last);
    for (uint32_t task = first; task <= last; task++)
        plan->tasks[task].cancel_asked = true;
}

static void client_retry(plan_t *plan)
{
    client_control(plan, PB__CONTROL__ACTION__RETRY);
    plan->retries_asked++;
    plan->ended = false;
    plan->fetched = 0;
    for (uint32_t task = 1; task <= plan->total; task++)
        plan->tasks[task].seen &=
            plan->tasks[task].result.reason == PB__REASON__SUCCEEDED && !plan->options.together_min;
}

/* Another spec is enough to make the manager and the workers change the job's terms. */
static void client_revise(plan_t *plan)
{
    Pb__Control *control = client_control(plan, PB__CONTROL__ACTION__REVISE);

    control->spec = spec_make(plan);
    control->spec->seed = (uint64_t)plan->whims + 1;
    control->options = &plan->options;
}

static void client_hold(plan_t *plan, bool held)
{
    client_control(plan, held ? PB__CONTROL__ACTION__HOLD : PB__CONTROL__ACTION__RELEASE);
    plan->held = held;
    plan->released |= !held;
}

static uint32_t first_unseen(const plan_t *plan)
{
    uint32_t task = 1;

    while (task <= plan->acknowledged && plan->tasks[task].seen)
        task++;
    return task;
}

static void on_results(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;
    const Pb__JobInfo *info = info_take(plan, reply);

    expect(info->ended || !plan->ended, "durability: job %lu had ended", plan->id);
    ledger_on_results(plan, reply->results);
    plan->ended = info->ended;
    plan->succeeded = info->state == PB__JOB_INFO__STATE__FINISHED && !info->cancelled;
    if (info->ended) {
        expect(first_unseen(plan) > info->total, "results: task %lu.%u has none, and its job ended",
               plan->id, first_unseen(plan));
        ledger_on_end(plan, info);
    }
    client_pause(plan);
}

Pb__ReadResults *client_read(plan_t *plan, uint32_t first, int64_t wait)
{
    Pb__ReadResults *read = caller_ask(&plan->caller, PB__MESSAGE__BODY_READ_RESULTS, on_results);

    read->job = plan->id;
    read->wanted = caller_range(&plan->caller, first, JOB_TASKS_LIMIT);
    read->wait = (uint64_t)wait;
    read->streams = ~0U;
    read->underway = one_in(2);
    return read;
}

void client_describe(plan_t *plan, reply_handler_t *on_reply)
{
    Pb__Describe *describe = caller_ask(&plan->caller, PB__MESSAGE__BODY_DESCRIBE, on_reply);

    describe->job = plan->id;
    describe->details = describe->spec = true;
}

/* A retry of the job that it waits for, or is fed by, brings its tasks back. */
static bool may_be_reopened(const plan_t *plan)
{
    return (plan->upstream && !plan->upstream->done) || (plan->feeder && !plan->feeder->done);
}

static void client_meddle(plan_t *plan)
{
    int64_t whim = chance_between(0, 23);

    plan->whims--;
    if (whim < 3) {
        client_hold(plan, !plan->held);
    } else if (whim < 6) {
        client_control(plan,
                       chance_between(PB__CONTROL__ACTION__PROMOTE, PB__CONTROL__ACTION__TO_BACK));
        scenario.moves_asked = true;
    } else if (whim < 9) {
        client_cancel_some(plan,
                           whim < 8 ? PB__CONTROL__ACTION__CANCEL : PB__CONTROL__ACTION__WITHDRAW);
    } else if (whim < 11) {
        client_cancel(plan);
    } else if (whim < 15) {
        client_retry(plan);
    } else if (whim < 16) {
        client_control(plan, PB__CONTROL__ACTION__DESTROY);
    } else if (whim < 20) {
        client_revise(plan);
    } else if (whim < 22 || may_be_reopened(plan)) {
        client_describe(plan, on_job);
    } else {
        client_read(plan, 1, 0);
    }
}

static void on_delivered(void *owner, const Pb__Message *reply)
{
    (void)reply; /* which does not wait for the disk */
    ((plan_t *)owner)->done = true;
}

/* An ephemeral job would go by itself while the others run. */
static void client_finish(plan_t *plan)
{
    if (!scenario.faults_over && plan->retries_asked < 2 && one_in(6)) {
        client_retry(plan);
    } else if (plan->options.ephemeral || one_in(10)) {
        client_control(plan, PB__CONTROL__ACTION__DESTROY);
    } else {
        client_control(plan, PB__CONTROL__ACTION__DELIVERED);
        plan->caller.on_reply = on_delivered;
    }
}

static void on_abandoned(void *subject)
{
    client_describe(subject, on_gone);
}

static void client_step(void *subject)
{
    plan_t *plan = subject;

    if (plan->audited)
        plan->done = !files_fetch(plan);
    else if (plan->abandoned)
        event_after(&plan->next, head.settings.client_lease + scenario.span + 2 * MINUTE,
                    on_abandoned, plan);
    else if (plan->whims > 0 && (plan->complete || one_in(3)))
        client_meddle(plan);
    else if (plan->mail.steps > 0 ? plan->complete || one_in(2)
                                  : plan->ended && plan->mail.received < plan->mail.acknowledged)
        mail_step(plan);
    else if (!plan->complete)
        client_append(plan);
    else if (plan->held)
        client_hold(plan, false);
    else if (may_be_reopened(plan))
        event_after(&plan->next, MAX(agenda_now() / 8, SECOND), client_step, plan);
    else if (plan->feeder && !plan->feeder->id && !plan->cancel_asked)
        client_cancel(plan);
    else if (!plan->ended)
        client_read(plan, first_unseen(plan), WAIT_LIMIT)->in_order = true;
    else if (!files_fetch(plan))
        client_finish(plan);
}

static void on_attached(void *owner, const Pb__Message *reply)
{
    expect(reply->body_case == PB__MESSAGE__BODY_STORED, "files: a client's blob is refused");
    client_submit(owner);
}

static void client_attach(void *subject)
{
    files_attach(subject, on_attached);
}

void client_start(plan_t *plan)
{
    int64_t at =
        scenario.features.small_jobs || one_in(2) ? 0 : chance_between(0, scenario.span / 2);

    if (plan->number >= scenario.first_late)
        at = scenario.restore_at + 1 + at / 4;
    caller_open(&plan->caller, plan->options.name, scenario.people[plan->person], plan);
    event_after(&plan->next, at, scenario.features.files ? client_attach : client_submit, plan);
}

static void on_audited(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    on_results(plan, reply);
    expect(reply->results->through == plan->acknowledged &&
               (reply->results->outcomes ? reply->results->outcomes->n_tasks : 0) ==
                   plan->acknowledged,
           "durability: job %lu no longer has one result for each task", plan->id);
    plan->audited = true;
    plan->fetched = 0;
}

void client_audit(plan_t *plan)
{
    if (plan->superseded)
        return;
    plan->done = false;
    if (plan->gone) {
        client_describe(plan, on_gone);
        return;
    }
    client_read(plan, 1, 0);
    plan->caller.on_reply = on_audited;
}
