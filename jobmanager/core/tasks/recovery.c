/* Rebuilds the state from stored records, some of which may have been lost to damage. A job's rows
 * have to add up; one whose rows do not is broken, and can only be shown and destroyed. */
#include "jobmanager/core/tasks/recovery.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/checkpoint_rows.h"
#include "jobmanager/core/tasks/dependencies.h"
#include "jobmanager/core/tasks/held/held_rows.h"
#include "jobmanager/core/tasks/spans.h"

#include <stdio.h>

/* A stand-in holds the lost worker's leases until they end. The worker itself joins anew. */
static void workers_fill_to(core_t *core, uint32_t id)
{
    while (core->workers.count < id) {
        char name[sizeof "(unknown 4294967295)"];
        worker_row_t row = {(uint32_t)core->workers.count + 1, name, "", .slots = 1, .failure = ""};

        snprintf(name, sizeof name, "(unknown %u)", row.id);
        state_apply(core, &(record_t){RECORD_WORKER, .worker = row});
    }
}

void recovery_apply(core_t *core, const record_t *record)
{
    uint64_t id = record_job(record);
    const job_t *job = id ? job_find(core, id) : NULL;

    if (id && (!job || job->row.stop == STOP_BROKEN))
        return;
    if (record->kind == RECORD_WORKER)
        workers_fill_to(core, record->worker.id - 1);
    else if (record->kind == RECORD_SPAN)
        workers_fill_to(core, MAX(record->span.worker, record->span.suspect));
    else if (record->kind == RECORD_HELD)
        workers_fill_to(core, record->held.worker);
    else if (record->kind == RECORD_BLAME)
        workers_fill_to(core, record->blame.worker);
    state_apply(core, record);
}

static bool job_adds_up(job_t *job)
{
    const job_row_t *row = &job->row;
    uint64_t below_cursor = job_ended_tasks(job);
    span_t *span;

    RB_FOREACH (span, span_tree, &job->spans)
        below_cursor += span_size(&span->row);
    return below_cursor + 1 == row->cursor && job->extras->rows == row->extra_rows &&
           ranges_size(&job->extras->failed_or_cancelled) == row->failed + row->cancelled &&
           ranges_size(&job->extras->skipped) == row->skipped;
}

char *broken_job_text(core_t *core, const job_t *job)
{
    return arena_format(outbox_arena(core),
                        "job %lu is damaged in the manager's database, and its tasks are lost: "
                        "remove it with 'jm destroy %lu', or " RESTORE_ADVICE,
                        job->row.id, job->row.id);
}

void recovery_check(core_t *core, job_t *job)
{
    if (job->row.stop != STOP_BROKEN && job_adds_up(job))
        return;

    job_row_t row = job->row;

    for (const span_t *span; (span = span_from(job, 1));)
        core_record(core, (record_t){.kind = RECORD_SPAN_GONE, .span = span->row});
    for (const held_t *held; (held = held_from(job, 1));)
        held_remove_task(core, job, held->row.task);
    row.stop = STOP_BROKEN;
    row.cursor = row.total + 1;
    row.failed = row.total;
    row.succeeded = row.cancelled = row.skipped = 0;
    row.held = row.open = row.staged = row.reopening = false;
    row.ended_at = row.ended_at ?: core->now.wall;
    row.delivered_at = 0;
    job_record(core, job, row);
    fed_job_release(core, job);
    outbox_notice(core, true, "%s", broken_job_text(core, job));
}

static void job_store_again(core_t *core, job_t *job)
{
    const ranges_t *sets[] = {&job->extras->failed_or_cancelled, &job->extras->skipped};
    span_t *span;

    job_record(core, job, job->row);
    RB_FOREACH (span, span_tree, &job->spans)
        core_record(core, (record_t){.kind = RECORD_SPAN, .span = span->row});
    for (const held_t *held = held_from(job, 1); held; held = held_next(held))
        held_record(core, held->row);
    for (const checkpoint_row_t *row = checkpoint_from(job, 1); row;) {
        uint32_t next = row->task + 1;

        checkpoint_record(core, job, *row);
        row = checkpoint_from(job, next);
    }
    for (size_t s = 0; s < COUNT_OF(sets); s++)
        for (size_t i = 0; i < sets[s]->count; i++)
            unsuccessful_record(core, job, sets[s]->at[i], s == 1);
}

void recovery_store_again(core_t *core)
{
    job_t *job;

    for (size_t i = 0; i < core->workers.count; i++)
        worker_record(core, core->workers.at[i]->row);
    RB_FOREACH (job, job_ids, &core->jobs)
        job_store_again(core, job);
}
