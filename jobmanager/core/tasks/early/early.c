#include "jobmanager/core/tasks/early/early.h"
#include "common/task/task_inputs.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"

#include <stdlib.h>

/* After a crash each step of a chain is adopted in a round of its own. */
#define STEPS_A_BATCH 128

/* Whether a lease of it needs no more than a Hello can tell. */
static bool job_may_be_claimed(const job_t *job)
{
    const Pb__JobOptions *options = job->options;

    return job->plain && job_may_repeat_tasks(job) && !options->speculate && !options->reuse &&
           !options->checkpoints && !options->feeds && !job->needs->slotless &&
           options->n_after_each == 0;
}

bool job_may_go_early(const job_t *job)
{
    return job->options->ephemeral && job->has_items && job_may_be_claimed(job);
}

bool job_may_be_read_ahead(const job_t *job)
{
    return !job->options->ephemeral && job->row.total <= READ_AHEAD_TASKS && !job->row.open &&
           !job->row.cloned && !job->has_parents && job_may_be_claimed(job);
}

/* A result that a worker still holds may yet be replaced, and with it all that was made from it. */
static bool may_send_early(const core_t *core, const job_t *job)
{
    return job->recent_weight && !job->extras->held.uncopied && core->disk == DISK_FINE &&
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

    if (task->sent_in && !job->options->ephemeral)
        return false; /* on disk it may still be leased, and then no claim would be awaited */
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
        assign->items = job->has_items ? column_finish(core, &items, count) : NULL;
        assign->inputs = inputs.data.count ? column_finish(core, &inputs, count) : NULL;
    }
    free(items.data.at);
    free(inputs.data.at);
    return added == count;
}

static bool spec_fill(core_t *core, job_t *job, const job_worker_t *job_worker, Pb__Assign *assign)
{
    if (job->options->ephemeral)
        return job_worker->has_spec;

    /* Only while it is kept is the job known to be ready on disk, too. */
    Pb__JobSpec *spec = job_may_be_read_ahead(job)
                            ? recent_message(core, job, RECENT_SPEC, &pb__job_spec__descriptor)
                            : NULL;

    assign->spec = job_worker->has_spec ? NULL : spec;
    return spec;
}

static bool step_take(core_t *core, job_t *job)
{
    if (job->extras->steps_in != core->batch_serial)
        job_extras(job)->steps = 0;
    job_extras(job)->steps_in = core->batch_serial;
    return job_extras(job)->steps++ < STEPS_A_BATCH;
}

bool early_assign(core_t *core, job_worker_t *job_worker, outgoing_t *outgoing)
{
    job_t *job = job_worker->job;
    Pb__Assign *assign = outgoing->message->assign;
    const Pb__Holding *tasks = assign->tasks;
    bool is_early = may_send_early(core, job) && outbox_may_tell_early(core, outgoing) &&
                    tasks->attempt == 1 && (!job->has_parents || step_take(core, job)) &&
                    spec_fill(core, job, job_worker, assign) && assign_fill(core, job, assign);

    if (!job->ready)
        recent_message_forget(core, job, RECENT_SPEC);
    if (!is_early && !job->options->ephemeral)
        recent_forget(core, job, (range_t){tasks->first, tasks->first + tasks->count - 1});
    if (!is_early)
        return false;
    for (uint32_t i = 0; i < tasks->count; i++)
        recent_find(core, job, tasks->first + i)->sent_in = core->batch_serial;
    outbox_tell_early(core, job_worker->worker, outgoing);
    return true;
}

bool early_mail(core_t *core, job_t *job, outgoing_t *outgoing)
{
    Pb__Mail *mail = outgoing->message->mail;
    Pb__Note **notes = arena_alloc(outbox_arena(core), mail->n_notes * sizeof(Pb__Note *));

    mail->manager_run = core->run;
    mail->committed_batch = core->committed_serial;
    if (mail->ended || core->disk != DISK_FINE)
        return false;
    for (size_t i = 0; i < mail->n_notes; i++)
        if (!(notes[i] = recent_message(core, job, RECENT_NOTE(mail->notes[i]->number),
                                        &pb__note__descriptor)))
            return false;
    mail->notes = notes;
    mail->early_batch = core->batch_serial;
    outbox_send_early(core, outgoing);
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
    outbox_send_early(core, outgoing);
    return true;
}

bool lease_is_uncommitted(core_t *core, const job_t *job, uint32_t task)
{
    const recent_task_t *recent = recent_find(core, job, task);

    return recent && recent->sent_in > core->committed_serial;
}
