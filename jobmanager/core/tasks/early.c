#include "jobmanager/core/tasks/early.h"
#include "common/task/task_inputs.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"

#include <stdlib.h>

/* After a crash each step of a chain is adopted in a round of its own. */
#define STEPS_A_BATCH 128

bool job_may_go_early(const job_t *job)
{
    const Pb__JobOptions *options = job->options;

    return options->ephemeral && job->has_items && job->plain && job_may_repeat_tasks(job) &&
           !options->speculate && !options->reuse && !options->checkpoints && !options->feeds &&
           !job->needs->slotless && options->n_after_each == 0;
}

/* A result that a worker still holds may yet be replaced, and with it all that was made from it. */
static bool may_send_early(const core_t *core, const job_t *job)
{
    return job->extras->recent_weight && !job->extras->held.uncopied && core->disk == DISK_FINE &&
           !core->claims.are_awaited && core->claims.ended_in <= core->committed_serial;
}

static const outcome_t *result_find(core_t *core, job_t *job, uint32_t task)
{
    const recent_task_t *recent = recent_find(core, job, task);

    return recent && !span_holding(job, task) ? recent->result : NULL;
}

typedef struct {
    uint32_t *sizes;
    bytes_t data;
} column_t;

static Pb__Items *column_finish(core_t *core, column_t *column, uint32_t count)
{
    Pb__Items *items = WIRE_NEW(outbox_arena(core), items);

    items->sizes = column->sizes;
    items->n_sizes = count;
    items->data.len = column->data.count;
    items->data.data = arena_copy(outbox_arena(core), column->data.at, column->data.count);
    return items;
}

static bool task_add(core_t *core, job_t *job, const recent_task_t *task, column_t *items,
                     column_t *inputs, uint32_t index)
{
    size_t began = inputs->data.count;

    for (uint32_t i = 0; i < task->parent_count; i++) {
        const outcome_t *parent = result_find(core, job, task->parents[i]);

        if (!parent || !task_inputs_add(&inputs->data, parent, began))
            return false;
    }
    inputs->sizes[index] = (uint32_t)(inputs->data.count - began);
    items->sizes[index] = task->item_size;
    bytes_append(&items->data, recent_item(task), task->item_size);
    return true;
}

static bool assign_fill(core_t *core, job_t *job, Pb__Assign *assign)
{
    uint32_t first = assign->tasks->first, count = assign->tasks->count, added = 0;
    column_t items = {.sizes = arena_alloc(outbox_arena(core), count * sizeof(uint32_t))};
    column_t inputs = {.sizes = arena_alloc(outbox_arena(core), count * sizeof(uint32_t))};

    for (const recent_task_t *task; added < count &&
                                    (task = recent_find(core, job, first + added)) &&
                                    task_add(core, job, task, &items, &inputs, added);)
        added++;
    if (added == count) {
        assign->items = column_finish(core, &items, count);
        assign->inputs = inputs.data.count ? column_finish(core, &inputs, count) : NULL;
    }
    free(items.data.at);
    free(inputs.data.at);
    return added == count;
}

static void send_early(core_t *core, outgoing_t *outgoing)
{
    outgoing->is_early = true;
    VECTOR_PUSH(core->early, outgoing);
}

bool early_assign(core_t *core, job_t *job, worker_t *worker, uint64_t told_in,
                  outgoing_t *outgoing)
{
    Pb__Assign *assign = outgoing->message->assign;
    const Pb__Holding *tasks = assign->tasks;

    if (!may_send_early(core, job) || told_in > core->committed_serial || tasks->attempt != 1 ||
        (job->has_parents && job->extras->steps_in == core->batch_serial &&
         job->extras->steps >= STEPS_A_BATCH) ||
        !assign_fill(core, job, assign))
        return false;
    for (uint32_t i = 0; i < tasks->count; i++)
        recent_find(core, job, tasks->first + i)->sent_in = core->batch_serial;
    job_extras(job)->steps =
        job->extras->steps_in == core->batch_serial ? job->extras->steps + 1 : 1;
    job_extras(job)->steps_in = core->batch_serial;
    worker->told_in = told_in;
    send_early(core, outgoing);
    return true;
}

static void worker_name_add(core_t *core, Pb__Results *results, uint32_t id)
{
    for (size_t i = results->n_workers; i-- > 0;)
        if (results->workers[i]->id == id)
            return;

    Pb__WorkerName *name = results->workers[results->n_workers++] =
        WIRE_NEW(outbox_arena(core), worker_name);

    name->id = id;
    name->name = arena_string(outbox_arena(core), worker_find(core, id)->row.name);
}

static bool results_are_recent(core_t *core, job_t *job, const ranges_t *tasks)
{
    for (size_t i = 0; i < tasks->count; i++)
        for (uint32_t task = tasks->at[i].first; task <= tasks->at[i].last; task++)
            if (!result_find(core, job, task))
                return false;
    return true;
}

bool early_page(core_t *core, job_t *job, const ranges_t *tasks, outgoing_t *outgoing)
{
    Pb__Results *results = outgoing->message->results;
    outcomes_builder_t page = {0};

    if (!may_send_early(core, job) || !results_are_recent(core, job, tasks))
        return false;
    results->workers =
        arena_alloc(outbox_arena(core), ranges_size(tasks) * sizeof *results->workers);
    for (size_t i = 0; i < tasks->count; i++) {
        for (uint32_t task = tasks->at[i].first; task <= tasks->at[i].last; task++) {
            outcome_t outcome = *result_find(core, job, task);

            for (int s = 0; s < STREAM_COUNT; s++)
                if (!(outgoing->streams >> s & 1))
                    outcome.streams[s] = (stream_t){0};
            outcomes_add(&page, &outcome);
            worker_name_add(core, results, outcome.worker);
        }
    }

    Pb__Outcomes view = outcomes_view(&page, job->row.id);

    results->outcomes = wire_copy(outbox_arena(core), &view);
    results->early_batch = core->batch_serial;
    outcomes_free(&page);
    send_early(core, outgoing);
    return true;
}

bool lease_is_uncommitted(core_t *core, const job_t *job, uint32_t task)
{
    const recent_task_t *recent = recent_find(core, job, task);

    return recent && recent->sent_in > core->committed_serial;
}
