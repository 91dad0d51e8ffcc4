/* What really ran, and the checks of each start and each result against it. It reads none of the
 * manager's state. A run's output is its own number, so a result names the run that made it. */
#include "jobmanager/core/tasks/early/early.h"
#include "tests/sim/faults/scenario.h"

#include <string.h>

typedef struct {
    const fact_t *fact;
    const host_t *host;
    uint32_t attempt;
    Pb__Reason reason; /* WORKER_LOST until it ends */
    uint32_t stored;
    uint64_t database;
    uint64_t refused_in; /* which life of the manager, from 1, called it over */
    bool ended, backed_up;
} entry_t;

static VECTOR(entry_t) entries;
static size_t entries_at_backup;
static plan_t *plans_by_id[2 * PLANS_LIMIT];

size_t ledger_item(const plan_t *plan, uint32_t task, uint8_t item[8])
{
    uint64_t bits = chance_mix((uint64_t)plan->number, plan->copied ? 1 : task);
    size_t size = plan->feed == FEED_RANGE ? 0 : bits % 9;

    memcpy(item, &bits, size);
    return size;
}

bool workers_are_reliable(void)
{
    return scenario.regime != REGIME_ANYTHING && !head.was_stuck;
}

static void start_check(const run_t *run, plan_t *plan)
{
    const machine_t *machine = (const machine_t *)run->host;
    const char *name = run->host->port.name;
    uint8_t item[8];
    size_t size = ledger_item(plan, run->task, item);
    uint64_t job = run->job->id;

    expect(!plan->id || plan->id == job, "one submission made jobs %lu and %lu", plan->id, job);
    if (plan->feeder)
        feeds_item_check(plan, run);
    else
        expect(size == run->item_size && (!size || memcmp(item, run->item, size) == 0),
               "results: task %lu.%u is given another's item", job, run->task);
    /* A cancel ends a hold, and a fed job is retried with its feeder. */
    expect(plan->retries_asked || (plan->feeder && plan->feeder->retries_asked) ||
               ((!plan->hold || plan->released) && (plan->feed != FEED_STAGED || plan->sealed)),
           "order: job %lu runs while held or staged", job);
    expect((!*plan->options.on || strcmp(plan->options.on, name) == 0) &&
               (machine->only_for < 0 || machine->only_for == plan->person),
           "placement: job %lu may not run on %s", job, name);
}

/* A restored manager knows only of the attempts that had begun before the backup. */
static void repeat_check(const run_t *run, const plan_t *plan, const fact_t *fact)
{
    size_t known = plan->superseded ? entries_at_backup : entries.count;

    /* Its start may have gone ahead of a commit, and been lost with the manager and the worker. */
    if (run->attempt == 1 && head.crashes && !workers_are_reliable() &&
        plan->total <= READ_AHEAD_TASKS && !plan->options.at_most_once)
        return;
    for (size_t i = 0; fact->latest_started >= run->attempt && i < known; i++)
        expect(entries.at[i].fact != fact || entries.at[i].attempt != run->attempt ||
                   entries.at[i].reason == PB__REASON__NO_DIRECTORY,
               "fencing: attempt %u of task %lu.%u starts twice", run->attempt, run->job->id,
               run->task);
}

/* A job's retry is also one of the job that it feeds, and brings back what was skipped for it. */
static uint32_t retries_reaching(const plan_t *plan)
{
    bool reaches[PLANS_LIMIT] = {false};
    uint32_t retries = 0;

    reaches[plan->number] = true;
    for (int round = 0; round < PLANS_LIMIT; round++)
        for (const plan_t *p = scenario.plans; p < scenario.plans + scenario.plan_count; p++) {
            if (reaches[p->number] && p->feeder)
                reaches[p->feeder->number] = true;
            if (reaches[p->number] && p->upstream)
                reaches[p->upstream->number] = true;
        }
    for (int i = 0; i < scenario.plan_count; i++)
        retries += reaches[i] ? scenario.plans[i].retries_asked : 0;
    return retries;
}

static void rerun_check(const run_t *run, const plan_t *plan, const fact_t *fact)
{
    uint32_t retries = plan->feeder ? retries_reaching(plan) : plan->retries_asked;
    uint32_t excused = head.settings.preemption ? fact->stops : 0;

    if (plan->options.speculate)
        excused = fact->starts;
    if (plan->options.together_min)
        excused += plan->unsuccessful_attempts +
                   (uint32_t)head.crashes; /* which may lose one member's Assign */
    expect(!plan->options.at_most_once || fact->starts <= retries,
           "at most once: task %lu.%u runs again", run->job->id, run->task);
    expect(!workers_are_reliable() || fact->starts <= fact->failures + retries + excused,
           "once: task %lu.%u starts again though no worker was at fault", run->job->id, run->task);
}

static void fate_decide(run_t *run, const fact_t *fact)
{
    health_t health = ((const machine_t *)run->host)->health;

    if (health == HEALTH_NO_DIRECTORY) {
        run->reason = PB__REASON__NO_DIRECTORY;
    } else if (health == HEALTH_CANNOT_START || fact->nature == NATURE_CANNOT_START) {
        run->reason = PB__REASON__NOT_STARTED;
        run->code = 127;
    } else if (health == HEALTH_FAILS_ALL || fact->nature == NATURE_FAILS ||
               (fact->nature == NATURE_FLAKY && fact->starts == 0)) {
        bool outgrows = health != HEALTH_FAILS_ALL && run->job->needs->memory && run->task % 2;

        run->reason = outgrows ? PB__REASON__OUT_OF_MEMORY : PB__REASON__EXITED;
        run->code = !outgrows;
    } else {
        run->fatal = fact->nature == NATURE_FATAL;
    }
}

static void on_start(run_t *run)
{
    plan_t *plan = plan_of(run);

    expect(run->task <= (plan->superseded ? plan->total : plan->sent), "job %lu has no task %u",
           run->job->id, run->task);

    fact_t *fact = &plan->tasks[run->task];

    repeat_check(run, plan, fact);
    demands_check(run);
    if (!plan->superseded) {
        start_check(run, plan);
        dependencies_start_check(run);
    }
    fate_decide(run, fact);
    run->work = (double)chance_spread(1, 200);
    run->output = entries.count;
    if (run->reason != PB__REASON__NO_DIRECTORY && run->reason != PB__REASON__NOT_STARTED) {
        if (!plan->superseded)
            rerun_check(run, plan, fact);
        fact->starts++;
        run->work = (double)plan->task_time * (one_in(30) ? 10 : 2) * chance_fraction();
        run->stored = files_draw();
        programs_on_start(run);
        members_on_start(run);
    }
    if (run->reason != PB__REASON__NO_DIRECTORY)
        fact->latest_started = MAX(fact->latest_started, run->attempt);
    VECTOR_PUSH(entries, (entry_t){fact, run->host, run->attempt,
                                   run->reason ? run->reason : PB__REASON__WORKER_LOST, run->stored,
                                   .database = run->job->database});
    if (run->attempt > 1)
        programs_probe();
}

static void on_end(const run_t *run)
{
    plan_t *plan = plan_of(run);
    entry_t *entry = &entries.at[run->output];

    plan->unsuccessful_attempts +=
        run->reason != PB__REASON__SUCCEEDED || entry->reason == PB__REASON__NO_DIRECTORY;
    plan->tasks[run->task].stops += run->stopping;
    plan->tasks[run->task].passed |= run->reason == PB__REASON__SUCCEEDED;
    plan->tasks[run->task].failures += run->reason == PB__REASON__EXITED ||
                                       run->reason == PB__REASON__NOT_STARTED ||
                                       run->reason == PB__REASON__OUT_OF_MEMORY;
    if (entry->reason != PB__REASON__NO_DIRECTORY)
        entry->reason = run->reason;
    entry->ended = true;
    programs_on_end(run);
}

bool ledger_is_success_of(uint64_t output, const fact_t *fact)
{
    return output < entries.count && entries.at[output].fact == fact &&
           entries.at[output].reason == PB__REASON__SUCCEEDED;
}

uint32_t ledger_stored(uint64_t output)
{
    return entries.at[output].stored;
}

void ledger_on_refused(uint64_t output, uint64_t crashes)
{
    entries.at[output].refused_in = crashes + 1;
}

static bool let_end(run_t *run)
{
    return members_let_end(run) && programs_let_end(run);
}

const workload_t ledger_workload = {on_start, on_end, let_end, .holds = false};

void ledger_on_written(const batch_t *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const outgoing_t *outgoing = batch->at[i].outgoing;
        const record_t *record = &batch->at[i].record;

        if (!outgoing && record->kind == RECORD_JOB_NEW &&
            record->new_job.row.id < COUNT_OF(plans_by_id))
            plans_by_id[record->new_job.row.id] = plan_named(record->new_job.terms->options.name);
        if (!outgoing || outgoing->message->body_case != PB__MESSAGE__BODY_ASSIGN)
            continue;

        const Pb__Holding *tasks = outgoing->message->assign->tasks;
        plan_t *plan = tasks->job < COUNT_OF(plans_by_id) ? plans_by_id[tasks->job] : NULL;

        for (uint32_t n = 0; plan && n < tasks->count; n++)
            plan->tasks[tasks->first + n].latest_assigned = tasks->attempt;
    }
}

static const char *worker_name(const Pb__Results *results, uint32_t id)
{
    for (size_t i = 0; i < results->n_workers; i++)
        if (results->workers[i]->id == id)
            return results->workers[i]->name;
    return "";
}

uint64_t ledger_output(const outcome_t *outcome)
{
    const stream_t *stream = &outcome->streams[PB__STREAM__STDOUT];
    uint64_t output = UINT64_MAX;

    if (stream->size == sizeof output)
        memcpy(&output, stream->data, sizeof output);
    return output;
}

static bool comes_from_a_run(const outcome_t *outcome)
{
    return outcome->reason == PB__REASON__SUCCEEDED || outcome->reason == PB__REASON__EXITED ||
           outcome->reason == PB__REASON__NOT_STARTED ||
           outcome->reason == PB__REASON__OUT_OF_MEMORY;
}

static const entry_t *origin_find(const plan_t *plan, const outcome_t *outcome)
{
    uint64_t output = ledger_output(outcome);
    const entry_t *entry = output < entries.count ? &entries.at[output] : NULL;

    expect(entry && entry->fact == &plan->tasks[outcome->task] &&
               entry->attempt == outcome->attempt && entry->reason == outcome->reason &&
               entry->stored == files_named(outcome),
           "results: no run of task %lu.%u gave the result that it has", plan->id, outcome->task);
    return entry;
}

void ledger_on_backup(void)
{
    entries_at_backup = entries.count;
    for (size_t i = 0; i < entries.count; i++)
        entries.at[i].backed_up = entries.at[i].ended;
}

void ledger_restored_check(const plan_t *plan, const outcome_t *outcome)
{
    const entry_t *entry = comes_from_a_run(outcome) ? origin_find(plan, outcome) : NULL;

    expect(!entry || entry->backed_up || entry->database == head.database,
           "restore: task %lu.%u has a result from the old history", plan->id, outcome->task);
}

static void origin_check(const plan_t *plan, const outcome_t *outcome, const char *worker)
{
    const fact_t *fact = &plan->tasks[outcome->task];
    const entry_t *entry = origin_find(plan, outcome);

    expect(strcmp(entry->host->port.name, worker) == 0, "results: task %lu.%u did not run on %s",
           plan->id, outcome->task, worker);
    expect(entry->refused_in != head.crashes + 1,
           "requests: task %lu.%u was refused during the attempt that counts", plan->id,
           outcome->task);
    if (plan->options.speculate)
        return;
    expect(outcome->attempt >= fact->latest_started && (outcome->attempt >= fact->latest_assigned ||
                                                        outcome->reason != PB__REASON__SUCCEEDED),
           "fencing: task %lu.%u has the result of attempt %u, which had been replaced", plan->id,
           outcome->task, outcome->attempt);
}

bool job_may_stop_itself(const plan_t *plan)
{
    return plan->cancel_asked || plan->options.max_fails || plan->options.job_timeout ||
           plan->options.together_min || (plan->upstream && plan->feed == FEED_OPEN);
}

bool job_may_stop(const plan_t *plan)
{
    return job_may_stop_itself(plan) || plan->feeder;
}

static bool job_can_start_somewhere(const plan_t *plan)
{
    for (uint32_t task = 1; task <= plan->total; task++)
        if (plan->tasks[task].nature != NATURE_GOOD)
            return false;
    return !*plan->options.on && !plan->options.needs && scenario.regime == REGIME_CALM &&
           !job_may_stop(plan);
}

static bool reason_is_earned(const plan_t *plan, const outcome_t *outcome)
{
    const fact_t *fact = &plan->tasks[outcome->task];
    bool once = plan->options.at_most_once;

    switch (outcome->reason) {
    case PB__REASON__SUCCEEDED:
        return true;
    case PB__REASON__CANCELLED:
        return fact->cancel_asked || job_may_stop(plan);
    case PB__REASON__SKIPPED:
        return dependencies_allow_skip(plan, outcome->task);
    case PB__REASON__WORKER_LOST:
        return !workers_are_reliable() && (once || outcome->attempt > LOSSES_ALLOWED);
    case PB__REASON__EVICTED:
        return !workers_are_reliable() && once;
    case PB__REASON__NOT_STARTED:
    case PB__REASON__OUT_OF_MEMORY:
    case PB__REASON__EXITED:
        return once || job_may_stop(plan) || fact->failures > plan->options.retries;
    default:
        return false;
    }
}

static void result_check(plan_t *plan, const outcome_t *outcome, const char *worker)
{
    fact_t *fact = &plan->tasks[outcome->task];
    Pb__Reason reason = outcome->reason;

    expect(!fact->seen ||
               (fact->result.reason == reason && fact->output == ledger_output(outcome) &&
                fact->result.attempt == outcome->attempt && fact->result.ended == outcome->ended),
           "results: task %lu.%u has a second one", plan->id, outcome->task);
    expect(reason_is_earned(plan, outcome), "results: task %lu.%u should not end as %s", plan->id,
           outcome->task, pb__reason__descriptor.values[reason].name);
    expect(reason != PB__REASON__NOT_STARTED || !job_can_start_somewhere(plan) ||
               !plan->met_all_workers,
           "blame:  task %lu.%u fails for the fault of %s", plan->id, outcome->task, worker);
    if (comes_from_a_run(outcome))
        origin_check(plan, outcome, worker);
    fact->seen = true;
    fact->result = *outcome;
    fact->output = ledger_output(outcome);
}

void ledger_on_results(plan_t *plan, const Pb__Results *results)
{
    outcomes_reader_t reader = {.from = results->outcomes};
    uint32_t last = 0;
    ranges_t covered;

    expect(ranges_from_wire(results->covered, &covered) &&
               (!results->outcomes || outcomes_valid(results->outcomes)) &&
               ranges_size(&covered) == (results->outcomes ? results->outcomes->n_tasks : 0),
           "results: a page of job %lu is malformed", plan->id);
    for (outcome_t outcome; results->outcomes && outcomes_next(&reader, &outcome);) {
        expect(outcome.task > last && outcome.task <= plan->acknowledged &&
                   ranges_contain(&covered, outcome.task),
               "results: task %lu.%u is out of place", plan->id, outcome.task);
        last = outcome.task;
        result_check(plan, &outcome, worker_name(results, outcome.worker));
    }
    programs_probe();
}

void ledger_on_end(const plan_t *plan, const Pb__JobInfo *info)
{
    uint32_t succeeded = 0, cancelled = 0;

    for (uint32_t task = 1; task <= info->total; task++) {
        succeeded += plan->tasks[task].result.reason == PB__REASON__SUCCEEDED;
        cancelled += plan->tasks[task].result.reason == PB__REASON__CANCELLED;
    }
    expect(succeeded == info->succeeded && cancelled == info->cancelled,
           "results: job %lu counts %u succeeded and %u cancelled, its results %u and %u", plan->id,
           info->succeeded, info->cancelled, succeeded, cancelled);
    expect(info->total == plan->total || plan->copied || job_may_stop(plan),
           "job %lu ended while it was open", plan->id);
    expect(info->total == plan->total || plan->copied || plan->feeder ||
               info->state != PB__JOB_INFO__STATE__FINISHED,
           "results: job %lu has finished without all its tasks", plan->id);
    for (uint32_t task = 2;
         plan->options.together_min && succeeded == info->total && task <= info->total; task++)
        expect(plan->tasks[task].result.attempt == plan->tasks[1].result.attempt ||
                   plan->cancel_asked,
               "together: the results of job %lu come from different starts", plan->id);
    dependencies_end_check(plan, info);
    feeds_end_check(plan, info);
    expect(info->ended_at >= MAX(info->started_at, info->submitted_at),
           "job %lu ended before it began", plan->id);
}

uint64_t ledger_clear(void)
{
    uint64_t starts = entries.count;

    entries.count = 0;
    memset(plans_by_id, 0, sizeof plans_by_id);
    return starts;
}
