/* What a task asks of the manager while it runs, and what its leftovers try afterwards. A running
 * attempt gets all that it is entitled to and nothing else; one that is over gets nothing. */
#include "common/task/ticket.h"
#include "tests/sim/cluster/stored.h"
#include "tests/sim/faults/scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct program program_t;

/* Asks for something, or is false when it has nothing more to ask. */
typedef bool step_t(program_t *self);

struct program {
    plan_t *plan;
    const host_t *host;
    uint64_t run, job, database;
    uint32_t task, attempt;
    curve_key_t task_key, ticket_secret;
    source_t sources[SOURCES_LIMIT];
    uint32_t source_count;

    step_t *const *step; /* NULL while it asks nothing */
    uint32_t answers;    /* in this step */
    bool failed, ended, probed;
    outcome_t source_result;

    /* Of the request under way. */
    caller_t caller;
    const plan_t *target;
    const char *trespass; /* why it has to be refused, or NULL */
    void (*check)(program_t *self, const Pb__Message *reply);
    uint64_t crashes;
};

static VECTOR(program_t *) programs;

static void program_advance(program_t *self)
{
    for (; *self->step; self->step++, self->answers = 0)
        if ((*self->step)(self))
            return;
    self->step = NULL;
    caller_close(&self->caller);
}

static void refusal_take(program_t *self, const Pb__Refusal *refusal)
{
    const plan_t *target = self->target;

    if (refusal->cause == PB__REFUSAL__CAUSE__FORBIDDEN)
        ledger_on_refused(self->run, self->crashes);
    else
        expect(self->plan->superseded || target->destroy_asked ||
                   (refusal->cause == PB__REFUSAL__CAUSE__INVALID && job_may_stop(target)),
               "requests: task %lu.%u is refused: %s", self->job, self->task, refusal->text);
    self->failed = true;
    self->step = NULL;
    caller_close(&self->caller);
}

static void on_reply(void *owner, const Pb__Message *reply)
{
    program_t *self = owner;
    bool refused = reply->body_case == PB__MESSAGE__BODY_REFUSAL;

    expect(refused || !self->trespass, "requests: attempt %u of task %lu.%u is served though %s",
           self->attempt, self->job, self->task, self->trespass);
    if (refused && !self->trespass) {
        refusal_take(self, reply->refusal);
        return;
    }
    if (!refused && self->check)
        self->check(self, reply);
    self->answers++;
    program_advance(self);
}

static const char *staleness(const program_t *self)
{
    const fact_t *fact = &self->plan->tasks[self->task];

    if (self->database != head.database)
        return "the manager was restored";
    if (self->plan->superseded)
        return NULL;
    if (fact->seen && fact->result.attempt >= self->attempt)
        return "the task has ended";
    return fact->latest_started > self->attempt && !self->plan->options.speculate
               ? "it was replaced"
               : NULL;
}

static caller_t *connect_as(program_t *self, curve_key_t key, const plan_t *target)
{
    char name[24];

    snprintf(name, sizeof name, "task %u.%u", (unsigned)self->job, self->task);
    caller_close(&self->caller);
    caller_open(&self->caller, name, key, self);
    self->caller.port.cut_until = self->host->port.cut_until;
    self->caller.database = self->database;
    self->target = target;
    self->trespass = NULL;
    self->check = NULL;
    self->crashes = head.crashes;
    return &self->caller;
}

static caller_t *connect_as_task(program_t *self, const plan_t *target)
{
    caller_t *caller = connect_as(self, self->task_key, target);

    caller->ticket = (Pb__Ticket)PB__TICKET__INIT;
    caller->ticket.job = self->job;
    caller->ticket.task = self->task;
    caller->ticket.attempt = self->attempt;
    caller->proof = ticket_prove(&self->ticket_secret, self->task, self->attempt);
    self->trespass = staleness(self);
    return caller;
}

static uint64_t id_of(const program_t *self, const plan_t *plan)
{
    return plan == self->plan ? self->job : plan->id;
}

static void result_ask(program_t *self, const plan_t *plan, uint32_t task)
{
    Pb__ReadResults *read = caller_ask(&self->caller, PB__MESSAGE__BODY_READ_RESULTS, on_reply);

    read->job = id_of(self, plan);
    read->wanted = caller_range(&self->caller, task, task);
    read->streams = ~0U;
}

static void stream_name(const program_t *self, Pb__FileRef *file)
{
    file->job = self->job;
    file->task = self->task;
    file->attempt = self->attempt;
    file->stream = PB__STREAM__STDERR;
}

static void blob_check(program_t *self, const Pb__Message *reply)
{
    expect(stored_content(reply) == files_blob(self->plan), "files: job %lu has a wrong blob",
           self->job);
}

static void blob_ask(program_t *self, curve_key_t key)
{
    caller_t *caller = connect_as(self, key, self->plan);
    Pb__FileRef *file = stored_get(caller, on_reply);

    file->job = self->job;
    stored_name_blob(caller, file, files_blob(self->plan));
}

static bool step_get_blob(program_t *self)
{
    if (self->answers || !scenario.features.files)
        return false;
    blob_ask(self, self->host->port.key);
    self->check = blob_check;
    return true;
}

/* Another user, or a worker that serves only another user, knows the digest. */
static bool step_steal_blob(program_t *self)
{
    const machine_t *machine = &scenario.machines[chance_between(0, scenario.machine_count - 1)];
    int person = self->plan->person;

    if (self->answers || !scenario.features.files || !one_in(4))
        return false;
    blob_ask(self, machine->only_for >= 0 && machine->only_for != person
                       ? machine->host.port.key
                       : scenario.people[person == 1 ? 2 : 1]);
    self->trespass = "the blob is a stranger's";
    return true;
}

static void source_check(program_t *self, const Pb__Message *reply)
{
    source_t source = self->sources[self->answers / 2];
    outcomes_reader_t reader = {.from = reply->results->outcomes};

    expect(reader.from && outcomes_next(&reader, &self->source_result),
           "dependencies: task %lu.%u finds no result of what it waited for", self->job,
           self->task);
    dependencies_value_check(source, ledger_output(&self->source_result));
}

static void source_file_check(program_t *self, const Pb__Message *reply)
{
    dependencies_value_check(self->sources[self->answers / 2], stored_content(reply));
}

/* For each source, its result and then any stored value. */
static bool step_read_sources(program_t *self)
{
    if (self->answers % 2 && !(files_named(&self->source_result) >> PB__STREAM__VALUE & 1))
        self->answers++;
    if (self->answers / 2 >= self->source_count)
        return false;

    source_t source = self->sources[self->answers / 2];
    caller_t *caller = connect_as_task(self, source.plan);

    self->check = self->answers % 2 ? source_file_check : source_check;
    if (self->answers % 2 == 0) {
        result_ask(self, source.plan, source.task);
        return true;
    }

    Pb__FileRef *file = stored_get(caller, on_reply);

    file->job = id_of(self, source.plan);
    file->task = source.task;
    file->attempt = self->source_result.attempt;
    file->stream = PB__STREAM__VALUE;
    return true;
}

static bool step_feed(program_t *self)
{
    return self->plan->fed && feeds_append(self->plan, self->task, self->answers + 1,
                                           connect_as_task(self, self->plan->fed), on_reply);
}

/* The table of docs/messages.md. */
static bool task_may(const plan_t *plan, const plan_t *target, bool write)
{
    return target == plan || target == plan->fed || (target == plan->upstream && !write) ||
           (*plan->options.group && *target->options.group && plan->person == target->person);
}

static bool step_visit(program_t *self)
{
    const plan_t *target = &scenario.plans[chance_between(0, scenario.plan_count - 1)];
    bool write = one_in(2);

    if (self->answers > 1 || !scenario.features.requests || !id_of(self, target) ||
        target->abandoned || target->superseded)
        return false;

    caller_t *caller = connect_as_task(self, target);

    if (write) {
        Pb__FileRef *file = stored_put(caller, self->run + 1, on_reply);

        file->job = id_of(self, target);
        stored_name_blob(caller, file, self->run + 1);
    } else {
        result_ask(self, target, 1);
    }
    if (!task_may(self->plan, target, write))
        self->trespass = "it has no business with that job";
    return true;
}

static bool step_forge(program_t *self)
{
    if (self->answers || !scenario.features.requests || self->task == 1 || !one_in(3))
        return false;
    connect_as_task(self, self->plan)->ticket.task--;
    result_ask(self, self->plan, 1);
    self->trespass = "its proof is another task's";
    return true;
}

static bool step_read_late(program_t *self)
{
    if (self->answers)
        return false;
    connect_as_task(self, self->plan);
    result_ask(self, self->plan, self->task);
    self->trespass = "it is over";
    return true;
}

static bool step_upload_late(program_t *self)
{
    if (self->answers)
        return false;
    stream_name(self, stored_put(connect_as(self, self->host->port.key, self->plan), 0, on_reply));
    self->trespass = "its upload comes after its end";
    return true;
}

void programs_on_start(const run_t *run)
{
    static step_t *const steps[] = {step_get_blob, step_read_sources, step_feed, step_visit,
                                    step_forge,    step_steal_blob,   NULL};
    features_t features = scenario.features;
    program_t made = {plan_of(run),       run->host, run->output,  run->job->id,
                      run->job->database, run->task, run->attempt, .step = steps};

    if (!made.plan->fed && !((features.files || features.requests) && one_in(3)))
        return;

    curve_key_t secret;
    program_t *self = mem_copy(&made, sizeof made);

    memcpy(&secret, run->job->owner->task_key.data, KEY_SIZE);
    memcpy(&self->ticket_secret, run->job->assign->ticket_secret.data, KEY_SIZE);
    self->task_key = key_pair_from_secret(&secret).public_key;
    if (!self->plan->superseded)
        self->source_count = dependencies_sources(self->plan, self->task, self->sources);
    VECTOR_PUSH(programs, self);
    program_advance(self);
}

static program_t *program_of(const run_t *run)
{
    for (size_t i = programs.count; i-- > 0 && programs.at[i]->run >= run->output;)
        if (programs.at[i]->run == run->output)
            return programs.at[i];
    return NULL;
}

bool programs_let_end(run_t *run)
{
    const program_t *self = program_of(run);

    if (self && self->failed) {
        run->reason = PB__REASON__EXITED;
        run->code = 1;
    }
    return !self || !self->step;
}

void programs_on_end(const run_t *run)
{
    program_t *self = program_of(run);

    if (!self)
        return;
    caller_close(&self->caller);
    self->step = NULL;
    self->ended = true;
    programs_probe();
}

void programs_probe(void)
{
    static step_t *const steps[] = {step_read_late, step_upload_late, NULL};

    for (size_t i = 0; i < programs.count; i++) {
        program_t *self = programs.at[i];

        if (self->ended && !self->probed && staleness(self)) {
            self->probed = true;
            self->answers = 0;
            self->step = steps;
            program_advance(self);
        }
    }
}

void programs_clear(void)
{
    for (size_t i = 0; i < programs.count; i++) {
        caller_close(&programs.at[i]->caller);
        free(programs.at[i]);
    }
    programs.count = 0;
}
