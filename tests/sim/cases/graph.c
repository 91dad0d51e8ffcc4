#include "tests/sim/cases/graph.h"

#include "jobmanager/core/state/indexes.h"

#include <string.h>

#define LINK_RATE 12.5 /* 100 Mbit/s */

graph_t graph;

static graph_task_t *task_find(uint64_t job, uint32_t number)
{
    graph_task_t *first = graph.tasks;

    while (first->job != job)
        first++;
    return first + number - 1;
}

static Pb__Stream result_stream(const graph_task_t *task)
{
    return job_find(head.core, task->job)->has_parents ? PB__STREAM__VALUE : PB__STREAM__FILES;
}

void graph_locate(host_t *host, Pb__FileRef file, uint64_t size, Pb__Locate__State state)
{
    Pb__Locate locate = PB__LOCATE__INIT;
    Pb__Message message = PB__MESSAGE__INIT;

    locate.file = &file;
    locate.state = state;
    locate.size = size;
    message.version = PROTOCOL_VERSION;
    message.body_case = PB__MESSAGE__BODY_LOCATE;
    message.locate = &locate;
    port_send(&host->port, &message);
}

static void fetches_tell(const graph_task_t *task, Pb__Locate__State state)
{
    for (size_t i = 0; i < task->input_count; i++) {
        const graph_task_t *input = task->inputs[i];
        Pb__FileRef file = PB__FILE_REF__INIT;

        file.job = input->job;
        file.task = input->task;
        file.attempt = 1;
        file.stream = result_stream(input);
        if (task->fetching[i])
            graph_locate(task->host, file, input->size, state);
    }
}

static void on_fetched(void *subject)
{
    fetches_tell(subject, PB__LOCATE__STATE__WHOLE);
}

static void on_start(run_t *run)
{
    graph_task_t *task = task_find(run->job->id, run->task);
    uint32_t number = run->host->number;
    uint64_t missing = 0;

    expect(!task->host, "task %lu.%u starts twice", task->job, task->task);
    task->host = run->host;
    task->started_at = agenda_now();
    for (size_t i = 0; i < task->input_count; i++) {
        graph_task_t *input = task->inputs[i];

        if (input->host == task->host || input->fetched_by >> number & 1)
            continue;
        input->fetched_by |= 1ULL << number;
        task->fetching[i] = true;
        missing += input->size;
    }
    graph.moved += missing;
    fetches_tell(task, PB__LOCATE__STATE__FETCHING);
    event_after(&task->fetched, (int64_t)((double)missing / graph.rate), on_fetched, task);
    run->work = (double)(task->work + graph.warm_up[number]) + (double)missing / graph.rate;
    run->stored = task->size ? 1U << result_stream(task) : 0;
    run->stored_size = task->size;
    graph.warm_up[number] = 0;
}

static void on_end(const run_t *run)
{
    task_find(run->job->id, run->task)->ended_at = agenda_now();
    graph.ended++;
}

static void on_taken(core_t *core, const batch_t *batch)
{
    for (size_t i = 0; batch && i < batch->count; i++) {
        const outgoing_t *outgoing = batch->at[i].outgoing;

        if (!outgoing || outgoing->message->body_case != PB__MESSAGE__BODY_ASSIGN)
            continue;

        const Pb__Holding *tasks = outgoing->message->assign->tasks;
        graph_task_t *first = task_find(tasks->job, tasks->first);

        for (graph_task_t *task = first; task < first + tasks->count; task++)
            task->prefetched |= worker_at(core, outgoing->peer)->held > 1;
    }
}

void graph_open(uint32_t workers)
{
    static const workload_t workload = {.start = on_start, .end = on_end};

    memset(&graph, 0, sizeof graph);
    graph.rate = LINK_RATE;
    script_open(workers, &workload);
    head.watcher.taken = on_taken;
}

void graph_close(void)
{
    for (size_t i = 0; i < graph.count; i++)
        event_clear(&graph.tasks[i].fetched);
    script_close();
}

graph_task_t *graph_add(int64_t work, uint64_t size, graph_task_t *input)
{
    graph_task_t *task = &graph.tasks[graph.count++];

    *task = (graph_task_t){
        graph.last_job + 1,          size, (uint32_t)(graph.count - graph.submitted), work, {input},
        .input_count = input != NULL};
    return task;
}

Pb__JobOptions *graph_submit(void)
{
    size_t count = graph.count - graph.submitted;
    Pb__Submit *submit = script_submit((uint32_t)count);
    Pb__Parents *parents = WIRE_NEW(script_arena(), parents);

    parents->counts = arena_alloc(script_arena(), count * sizeof(uint32_t));
    parents->tasks = arena_alloc(script_arena(), count * INPUTS_MOST * sizeof(uint32_t));
    while (graph.submitted < graph.count) {
        const graph_task_t *task = &graph.tasks[graph.submitted++];
        size_t before = parents->n_tasks;

        for (size_t i = 0; i < task->input_count; i++)
            if (task->inputs[i]->job == task->job)
                parents->tasks[parents->n_tasks++] = task->inputs[i]->task;
        parents->counts[parents->n_counts++] = (uint32_t)(parents->n_tasks - before);
    }
    submit->parents = parents->n_tasks ? parents : NULL;
    submit->spec->function = submit->parents != NULL;
    graph.last_job++;
    return submit->options;
}

void graph_submit_after(graph_task_t *upstream, bool each)
{
    Pb__JobOptions *options = graph_submit();

    options->after = options->after_each = upstream ? &upstream->job : NULL;
    *(each ? &options->n_after_each : &options->n_after) = upstream != NULL;
    script_await();
}

static bool all_have_ended(void)
{
    return graph.ended == graph.count;
}

void graph_run(void)
{
    expect(agenda_run(all_have_ended, agenda_now() + HOUR), "progress: the graph never ends");
}

int64_t graph_wait(const graph_task_t *task)
{
    int64_t ready_at = 0;

    for (size_t i = 0; i < task->input_count; i++)
        ready_at = MAX(ready_at, task->inputs[i]->ended_at);
    return task->started_at - ready_at;
}
