#include "jobmanager/core/tasks/outcome_rows.h"
#include "jobmanager/core/state/held.h"
#include "jobmanager/core/state/outbox.h"

#include <string.h>

void outcomes_record(core_t *core, job_t *job, uint32_t worker, const Pb__Outcomes *columns,
                     const bool *accepted, const uint32_t *raised_memories)
{
    job_row_t row = job->row;

    for (size_t i = 0; job->lacks_files && i < columns->n_streams; i++)
        job->lacks_files =
            !((columns->streams[i] | columns->streams[i] >> 8) & 1U << PB__STREAM__FILES);
    job->outcome_records++;
    row.bytes += columns->data.len + columns->n_tasks * ROW_BYTES;
    job_record(core, job, row);
    core_record(core, (record_t){.kind = RECORD_OUTCOMES,
                                 .outcomes = {columns, accepted, worker, core->now.wall, false,
                                              raised_memories, &core->batch->freed}});
}

void outcomes_make_up(core_t *core, const job_t *job, uint32_t worker, outcome_t outcome,
                      uint32_t last)
{
    bool history_only = task_is_remade(job, outcome.task); /* which is in a span of its own */
    outcomes_builder_t builder = {0};

    for (; outcome.task <= last; outcome.task++)
        outcomes_add(&builder, &outcome);

    Pb__Outcomes view = outcomes_view(&builder, job->row.id);

    core_record(core, (record_t){.kind = RECORD_OUTCOMES,
                                 .outcomes = {wire_copy(outbox_arena(core), &view), NULL, worker,
                                              core->now.wall, history_only, NULL,
                                              history_only ? NULL : &core->batch->freed}});
    outcomes_free(&builder);
}

void outcomes_explain(core_t *core, const job_t *job, const span_row_t *part, Pb__Reason reason,
                      const char *why)
{
    outcome_t outcome = {part->first, part->attempt, .reason = reason,
                         .raised_memory = part->raised_memory};

    outcome.streams[PB__STREAM__NOTE] = (stream_t){strlen(why), (const uint8_t *)why};
    outcomes_make_up(core, job, part->worker, outcome, part->last);
}
