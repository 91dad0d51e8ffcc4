#include "jobmanager/core/tasks/checkpoint_rows.h"
#include "jobmanager/core/state/outbox.h"

void save_release(core_t *core, const job_t *job, uint32_t task, const save_t *save)
{
    const checkpoint_row_t *row = checkpoint_find(job, task);

    if (!save->attempt || (row && checkpoint_names(row, save->attempt, save->stream)))
        return;
    VECTOR_PUSH(core->batch->freed,
                (freed_file_t){job->owner, job->key, task, save->attempt, save->stream});
}

void checkpoint_record(core_t *core, job_t *job, checkpoint_row_t row)
{
    const checkpoint_row_t *found = checkpoint_find(job, row.task);
    checkpoint_row_t before = found ? *found : (checkpoint_row_t){0};

    core_record(core, (record_t){.kind = RECORD_CHECKPOINT, .checkpoint = row});
    save_release(core, job, row.task, &before.latest);
    save_release(core, job, row.task, &before.earlier);
}

void checkpoints_drop(core_t *core, job_t *job, range_t tasks)
{
    const checkpoint_row_t *row;

    while ((row = checkpoint_from(job, tasks.first)) && row->task <= tasks.last)
        checkpoint_record(core, job, (checkpoint_row_t){row->job, .task = row->task});
}

bool attempt_made_progress(const job_t *job, const span_row_t *lease)
{
    const checkpoint_row_t *row = checkpoint_find(job, lease->first);

    return row && row->latest.attempt == lease->attempt;
}

Pb__Checkpoint *checkpoint_describe(core_t *core, const checkpoint_row_t *row)
{
    if (!row)
        return NULL;

    Pb__Checkpoint *checkpoint = WIRE_NEW(outbox_arena(core), checkpoint);

    checkpoint->task = row->task;
    checkpoint->attempt = row->latest.attempt;
    checkpoint->stream = row->latest.stream;
    checkpoint->size = row->latest.size;
    checkpoint->saved_at = (uint64_t)row->saved_at;
    return checkpoint;
}
