/* Applies the records of what most jobs never have (groups, parents, messages and overrides), and
 * of what was learnt and used. */
#include "jobmanager/core/state/apply_extras.h"
#include "common/task/task_inputs.h"
#include "jobmanager/core/state/checkpoints.h"
#include "jobmanager/core/state/extras.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/task_sizes.h"

#include <string.h>

static void parent_note(job_t *job, uint32_t task)
{
    bytes_t *bits = &job_extras(job)->held.parents;

    while (bits->count <= task / 8)
        VECTOR_PUSH(*bits, 0);
    bits->at[task / 8] |= (uint8_t)(1 << task % 8);
}

/* A task that has been released waits for no parent, unless a result is lost. */
static void apply_parents(const core_t *core, job_t *job, uint32_t task, const uint32_t *parents,
                          uint32_t count)
{
    const span_t *span = span_holding(job, task);

    job->has_parents = true;
    job_extras(job)->rows++;
    ranges_add(&job_extras(job)->children, task, task);
    task_sizes_note_inputs(job, task, count * sizeof(task_input_t));
    for (uint32_t i = 0; i < count; i++)
        parent_note(job, parents[i]);
    if (job_keeps_lineage(core, job) ||
        (span ? span->row.state == SPAN_BLOCKED
              : ranges_contain(&job->extras->skipped, task) ||
                    ranges_contain(&job->extras->failed_or_cancelled, task)))
        child_add(job, task, parents, count);
}

static void apply_mark(job_t *job, const mark_row_t *row)
{
    mark_t *mark = mark_find(job, row->reader, row->who);

    if (mark) {
        mark->row = *row;
        return;
    }
    mark = mem_zeroed(sizeof *mark);
    mark->row = *row;
    RB_INSERT(mark_tree, &job_extras(job)->marks, mark);
    job_extras(job)->rows++;
}

size_t note_index_after(const job_t *job, uint32_t number)
{
    size_t low = 0, high = job->extras->notes.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (job->extras->notes.at[middle].number <= number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void apply_note(job_t *job, const note_row_t *row, bool gone)
{
    job_extras(job)->rows += gone ? -1U : 1;
    if (!gone) {
        VECTOR_PUSH(job_extras(job)->notes, *row);
        job_extras(job)->note_bytes += row->size;
        return;
    }

    size_t next = note_index_after(job, row->number);

    memmove(job->extras->notes.at + next - 1, job->extras->notes.at + next,
            (job->extras->notes.count - next) * sizeof *row);
    job_extras(job)->notes.count--;
    job_extras(job)->note_bytes -= row->size;
}

static void apply_kind(core_t *core, const kind_row_t *row)
{
    kind_t *kind = kind_find(core, row->owner, row->kind);

    if (kind) {
        kind->row = *row;
        return;
    }
    kind = mem_zeroed(sizeof *kind);
    kind->row = *row;
    RB_INSERT(kind_tree, &core->kinds, kind);
    core->kind_count++;
}

void apply_extra(core_t *core, const record_t *record)
{
    job_t *job;
    user_t *user;

    switch (record->kind) {
    case RECORD_UNSUCCESSFUL:
    case RECORD_UNSUCCESSFUL_GONE:
        job = job_find(core, record->tasks.job);
        (record->kind == RECORD_UNSUCCESSFUL ? ranges_add : ranges_remove)(
            record->tasks.skipped ? &job_extras(job)->skipped
                                  : &job_extras(job)->failed_or_cancelled,
            record->tasks.first, record->tasks.last);
        break;
    case RECORD_PARENTS:
        apply_parents(core, job_find(core, record->parents.job), record->parents.task,
                      record->parents.tasks, record->parents.count);
        break;
    case RECORD_OVERRIDE:
        job = job_find(core, record->override.job);
        VECTOR_PUSH(job_extras(job)->overrides, record->override);
        job_extras(job)->rows++;
        break;
    case RECORD_MARK:
        apply_mark(job_find(core, record->mark.job), &record->mark);
        break;
    case RECORD_NOTE:
    case RECORD_NOTE_GONE:
        apply_note(job_find(core, record->note.row.job), &record->note.row,
                   record->kind == RECORD_NOTE_GONE);
        break;
    case RECORD_USAGE:
        user = user_find(core, record->usage.user);
        user->usage = user->usage_now = record->usage;
        break;
    case RECORD_HELD:
    case RECORD_HELD_GONE:
        held_apply(core, record);
        break;
    case RECORD_CHECKPOINT:
        job = job_find(core, record->checkpoint.job);
        job_extras(job);
        checkpoint_apply(job, &record->checkpoint);
        break;
    case RECORD_KIND:
        apply_kind(core, &record->learnt);
        break;
    default: /* the others change only what is on disk */
        break;
    }
}
