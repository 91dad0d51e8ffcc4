#include "jobmanager/core/tasks/held/held_rows.h"
#include "common/transfer/stored_stream.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/outcome_rows.h"

void held_record(core_t *core, held_row_t row)
{
    core_record(core, (record_t){.kind = RECORD_HELD, .held = row});
    job_touch(core, job_find(core, row.job));
}

Pb__Hold *hold_tell(core_t *core, worker_t *worker, const Pb__FileRef *file,
                    Pb__Hold__Action action)
{
    if (!worker->peer)
        return NULL;

    Pb__Hold *hold = outbox_tell(core, worker, PB__MESSAGE__BODY_HOLD)->message->hold;

    hold->file = wire_copy(outbox_arena(core), file);
    hold->action = action;
    return hold;
}

void held_order(core_t *core, held_t *held, Pb__Hold__Action action)
{
    const held_row_t *row = &held->row;
    Pb__FileRef file = stream_ref(row->job, row->task, row->made_by, row->stream);
    Pb__Hold *hold = row->worker && action != held->ordered
                         ? hold_tell(core, worker_find(core, row->worker), &file, action)
                         : NULL;

    if (!hold)
        return;
    hold->as_attempt = row->attempt;
    held->ordered = action;
}

void held_discard(core_t *core, held_t *held, held_state_t state)
{
    held_row_t row = held->row;

    held_order(core, held, PB__HOLD__ACTION__DISCARD);
    row.state = state;
    row.worker = 0;
    held_record(core, row);
}

void held_remove_task(core_t *core, job_t *job, uint32_t task)
{
    for (held_t *held; (held = held_of(job, task));) {
        if (!held_is_copied(held))
            held_order(core, held, PB__HOLD__ACTION__DISCARD);
        core_record(core, (record_t){.kind = RECORD_HELD_GONE, .held = held->row});
    }
}

char *held_loss_text(core_t *core, const job_t *job, uint32_t task, const char *why)
{
    return arena_format(outbox_arena(core),
                        "the result of task %u of job %lu was lost before the manager had it, "
                        "and %s",
                        task, job->row.id, why);
}

void held_fail(core_t *core, job_t *job, span_row_t part, const char *why)
{
    HELD_OF_TASK (held, job, part.first) {
        if (held_is_copied(held))
            continue;

        held_row_t row = held->row;

        row.state = HELD_FAILED;
        held_record(core, row);
    }
    why = held_loss_text(core, job, part.first, why);
    outcomes_explain(core, job, &part, PB__REASON__WORKER_LOST, why);
    outbox_notice(core, true, "%s", why);
}
