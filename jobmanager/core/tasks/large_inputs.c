#include "jobmanager/core/tasks/large_inputs.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/sources.h"

#include <string.h>

#define LARGE_INPUTS (256 * KIB) /* of one task, in all */
#define INPUTS_LISTED 64
#define FEW_TASKS 256

typedef struct {
    large_input_t listed[INPUTS_LISTED];
    uint32_t count;
    uint64_t bytes, unlisted;
} inputs_t;

static void input_add(const core_t *core, inputs_t *inputs, const held_t *held)
{
    const held_row_t *row = &held->row;
    const worker_t *holder = held_holder(core, held);

    inputs->bytes += row->size;
    if (inputs->count == INPUTS_LISTED)
        inputs->unlisted += row->size;
    else
        inputs->listed[inputs->count++] = (large_input_t){
            row->job, row->size, row->task, row->attempt, row->stream, holder ? holder->row.id : 0};
}

/* Of another job, a task gets only the files. Many of them lie on many workers, so the rest would
 * change nothing. */
static void upstream_add(core_t *core, inputs_t *inputs, uint64_t id, uint32_t only_task)
{
    const job_t *upstream = job_find(core, id);
    const held_t *held = upstream ? held_from(upstream, only_task) : NULL;

    for (int i = 0; held && i < INPUTS_LISTED && (!only_task || held->row.task == only_task); i++) {
        if (held->row.stream == PB__STREAM__FILES)
            input_add(core, inputs, held);
        held = held_next(held);
    }
}

static void common_add(core_t *core, inputs_t *inputs, const job_t *job)
{
    const Pb__JobOptions *options = job->options;

    if (job->row.total > FEW_TASKS)
        return;
    for (size_t i = 0; i < options->n_after; i++)
        upstream_add(core, inputs, options->after[i], wire_after_task(options, i));
    for (size_t i = 0; options->after_end_files && i < options->n_after_end; i++)
        upstream_add(core, inputs, options->after_end[i], 0);
}

static void parents_add(const core_t *core, inputs_t *inputs, const job_t *job,
                        const child_t *child)
{
    for (uint32_t i = 0; i < child->count; i++)
        HELD_OF_TASK (held, job, child->parents[i])
            input_add(core, inputs, held);
}

static uint32_t holder_of_most(const inputs_t *inputs)
{
    uint32_t best = 0;
    uint64_t most = 0;

    for (uint32_t i = 0; i < inputs->count; i++) {
        uint32_t holder = inputs->listed[i].holder;
        uint64_t bytes = 0;

        for (uint32_t k = i; holder && k < inputs->count; k++)
            bytes += inputs->listed[k].holder == holder ? inputs->listed[k].size : 0;
        if (bytes > most) {
            most = bytes;
            best = holder;
        }
    }
    return best;
}

static void inputs_clear(inputs_t *inputs)
{
    inputs->bytes = inputs->unlisted = inputs->count = 0;
}

static void task_note(core_t *core, job_t *job, uint32_t number, const child_t *child)
{
    inputs_t inputs;

    inputs_clear(&inputs);
    if (child)
        parents_add(core, &inputs, job, child);
    for (size_t i = 0; i < job->options->n_after_each; i++)
        upstream_add(core, &inputs, job->options->after_each[i], number);
    common_add(core, &inputs, job);
    if (inputs.bytes < LARGE_INPUTS)
        return;

    size_t size = inputs.count * sizeof *inputs.listed;
    homed_task_t *task = mem_zeroed(sizeof *task + size);

    task->task = number;
    task->home = holder_of_most(&inputs);
    task->count = inputs.count;
    task->unlisted = inputs.unlisted;
    memcpy(task->inputs, inputs.listed, size);
    homed_task_add(job, task);
}

bool job_follows_inputs(const job_t *job)
{
    return !job->needs->slotless && !job_runs_together(job) && !*job->options->prefer;
}

bool job_has_common_inputs(core_t *core, const job_t *job)
{
    inputs_t inputs;

    inputs_clear(&inputs);
    common_add(core, &inputs, job);
    return inputs.bytes >= LARGE_INPUTS && job_follows_inputs(job);
}

/* The first task from this one on for which an `after_each` job has a large result. */
static uint32_t next_with_own_inputs(core_t *core, const job_t *job, uint32_t from)
{
    uint32_t next = UINT32_MAX;

    for (size_t i = 0; i < job->options->n_after_each; i++) {
        const job_t *upstream = job_find(core, job->options->after_each[i]);
        const held_t *held = upstream ? held_from(upstream, from) : NULL;

        next = held ? MIN(next, held->row.task) : next;
    }
    return next;
}

void large_inputs_note(core_t *core, job_t *job, range_t tasks, const child_t *child)
{
    bool each = (child && held_from(job, 1)) || job_has_common_inputs(core, job);

    for (uint32_t task = tasks.first;
         (task = each ? task : next_with_own_inputs(core, job, task)) <= tasks.last &&
         job_follows_inputs(job);
         task++)
        task_note(core, job, task, child);
}

uint64_t large_inputs_missing(core_t *core, const job_t *job, const homed_task_t *task,
                              const worker_t *worker)
{
    uint64_t missing = task->unlisted;

    for (const large_input_t *input = task->inputs; input < task->inputs + task->count; input++) {
        const job_t *maker = input->job == job->row.id ? job : job_find(core, input->job);

        if (input->holder != worker->row.id &&
            !(maker &&
              worker_has_stream(core, worker, maker, input->task, input->attempt, input->stream)))
            missing += input->size;
    }
    return missing;
}
