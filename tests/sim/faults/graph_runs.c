/* A task first gets its inputs, as a worker does: from its Assign, from a list of results, from
 * another worker, or from the manager. */
#include "common/task/task_inputs.h"
#include "common/transfer/stored_stream.h"
#include "tests/sim/cluster/held_files.h"
#include "tests/sim/cluster/stored.h"
#include "tests/sim/faults/graphs.h"

#include <stdlib.h>
#include <string.h>

#define ASK_AGAIN (300 * MILLISECOND)

typedef struct fetcher {
    LIST_ENTRY(fetcher) link;
    const plan_t *plan;
    const host_t *host;
    uint64_t job_serial;
    uint32_t task, attempt;
    graph_input_t inputs[GRAPH_INPUTS];
    Pb__FileRef files[GRAPH_INPUTS]; /* of those that are still to be fetched */
    size_t count, next;
    bool listed, ready, failed;
    caller_t caller;
    event_t again;
} fetcher_t;

typedef struct {
    Pb__FileRef file;
    uint64_t content;
} cached_t;

static LIST_HEAD(, fetcher) fetchers;
static VECTOR(cached_t) cached; /* by any worker, and so to be had even after its holder is lost */

static void fetcher_advance(void *subject);

static void input_add(fetcher_t *self, graph_input_t input, Pb__FileRef file)
{
    self->files[self->count] = file;
    self->inputs[self->count++] = input;
}

static void parents_take(fetcher_t *self, const run_t *run)
{
    for (const uint8_t *at = run->inputs; at && at < run->inputs + run->inputs_size;) {
        task_input_t header;

        memcpy(&header, at, sizeof header);
        at += sizeof header;

        graph_input_t input = {self->plan, header.task & ~TASK_INPUT_HAS_FILES, 0};
        uint32_t attempt = header.size >= TASK_INPUT_STORED ? header.size - TASK_INPUT_STORED : 0;

        if (!attempt) {
            memcpy(&input.content, at, sizeof input.content);
            at += header.size;
        }
        input_add(self, input, stream_ref(run->job->id, input.task, attempt, PB__STREAM__VALUE));
    }
}

static range_t upstream_tasks(const fetcher_t *self)
{
    const plan_t *plan = self->plan;
    uint32_t only = plan->link == LINK_EACH ? self->task : plan->upstream_task;

    return plan->link == LINK_EACH || plan->link == LINK_ONE ? (range_t){only, only}
                                                             : (range_t){1, plan->upstream->total};
}

static void list_take(fetcher_t *self, const Pb__Results *results)
{
    outcomes_reader_t reader = {.from = results->outcomes};
    const plan_t *upstream = self->plan->upstream;
    range_t tasks = upstream_tasks(self);
    uint32_t lacking = 0;

    for (uint32_t task = tasks.first; task <= MIN(tasks.last, results->job->total); task++)
        lacking += !dependencies_may_lack(self->plan, task);
    for (outcome_t outcome; reader.from && outcomes_next(&reader, &outcome);) {
        bool stored = files_named(&outcome) >> PB__STREAM__FILES & 1;

        if (outcome.reason != PB__REASON__SUCCEEDED)
            continue;
        input_add(self, (graph_input_t){upstream, outcome.task, ledger_output(&outcome)},
                  stream_ref(upstream->id, outcome.task, stored ? outcome.attempt : 0,
                             PB__STREAM__FILES));
        lacking -= !dependencies_may_lack(self->plan, outcome.task);
    }
    if (lacking && self->plan->link != LINK_END)
        input_add(self, (graph_input_t){upstream, tasks.first, 0}, (Pb__FileRef){0});
    self->listed = true;
}

static void file_take(fetcher_t *self, uint64_t content)
{
    VECTOR_PUSH(cached, (cached_t){self->files[self->next], content});
    self->inputs[self->next++].content = content;
}

/* A task that has been taken back is refused until its worker hears of that. */
static void on_reply(void *owner, const Pb__Message *reply)
{
    fetcher_t *self = owner;

    if (reply->body_case == PB__MESSAGE__BODY_RESULTS)
        list_take(self, reply->results);
    else if (reply->body_case == PB__MESSAGE__BODY_CHUNK)
        file_take(self, stored_content(reply));
    else
        self->ready = self->failed = !is_refusal(reply, PB__REFUSAL__CAUSE__FORBIDDEN);
    if (!self->failed)
        event_after(&self->again, reply->body_case == PB__MESSAGE__BODY_REFUSAL ? ASK_AGAIN : 0,
                    fetcher_advance, self);
}

static uint64_t peers_content(const Pb__FileRef *file)
{
    uint64_t content = 0;

    for (int i = 0; !content && i < scenario.machine_count; i++)
        content = held_files_content(&scenario.machines[i].host, file);
    for (size_t i = 0; !content && i < cached.count; i++) {
        const Pb__FileRef *own = &cached.at[i].file;

        if (own->job == file->job && own->task == file->task && own->attempt == file->attempt &&
            own->stream == file->stream && one_in(2))
            content = cached.at[i].content;
    }
    return content;
}

static void fetcher_advance(void *subject)
{
    fetcher_t *self = subject;

    if (!self->listed) {
        Pb__ReadResults *read = caller_ask(&self->caller, PB__MESSAGE__BODY_READ_RESULTS, on_reply);
        range_t tasks = upstream_tasks(self);

        read->job = self->plan->upstream->id;
        read->wanted = caller_range(&self->caller, tasks.first, tasks.last);
        read->streams = ~0U;
        return;
    }
    while (self->next < self->count) {
        const Pb__FileRef *file = &self->files[self->next];
        uint64_t content = file->attempt && !one_in(8) ? peers_content(file) : 0;

        if (content) {
            file_take(self, content);
        } else if (file->attempt) {
            *stored_get(&self->caller, on_reply) = *file;
            return;
        } else {
            self->next++;
        }
    }
    self->ready = true;
}

static void on_start(run_t *run)
{
    fetcher_t *self = mem_zeroed(sizeof *self);
    const plan_t *plan = plan_of(run);
    const fact_t *fact = &plan->tasks[run->task];

    *self = (fetcher_t){.plan = plan,
                        .host = run->host,
                        .job_serial = run->job->serial,
                        .task = run->task,
                        .attempt = run->attempt,
                        .listed = !plan->upstream};
    if (fact->nature == NATURE_FLAKY && fact->failures == 0) {
        run->reason = PB__REASON__EXITED;
        run->code = 1;
    }
    run->work = (double)plan->task_time * 2 * chance_fraction();
    graph_on_start(plan, run->task);
    parents_take(self, run);
    LIST_INSERT_HEAD(&fetchers, self, link);
    caller_open(&self->caller, run->host->port.name, run->host->port.key, self);
    self->caller.port.cut_until = run->host->port.cut_until;
    event_after(&self->again, chance_spread(10, plan->task_time + 10), fetcher_advance, self);
}

static fetcher_t *fetcher_of(const run_t *run)
{
    fetcher_t *self;

    LIST_FOREACH (self, &fetchers, link)
        if (self->host == run->host && self->job_serial == run->job->serial &&
            self->task == run->task && self->attempt == run->attempt)
            return self;
    trace_failure("task %lu.%u ends without having started", run->job->id, run->task);
}

static bool may_end(run_t *run)
{
    const fetcher_t *self = fetcher_of(run);

    if (self->failed) {
        run->reason = PB__REASON__EXITED;
        run->code = 1;
    } else if (self->ready && run->reason == PB__REASON__SUCCEEDED) {
        run->output = graph_result_make(self->plan, self->task, self->inputs, self->count);
        run->stored = self->plan->tasks[self->task].large;
        run->stored_size = self->task % 2 ? 0 : 2 * CANCELLED_OUTPUT_LIMIT;
    }
    return self->ready;
}

static void on_end(const run_t *run)
{
    fetcher_t *self = fetcher_of(run);

    self->plan->tasks[self->task].failures += run->reason == PB__REASON__EXITED;
    event_clear(&self->again);
    caller_close(&self->caller);
    LIST_REMOVE(self, link);
    free(self);
}

const workload_t graph_workload = {on_start, on_end, may_end, .holds = true};

void graph_runs_clear(void)
{
    cached.count = 0;
}
