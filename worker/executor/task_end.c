/* Tells the core how a task ended. One that failed for a fault of this worker, which the worker has
 * since repaired or taken itself out of use for, runs again and is not counted. */
#include "worker/executor/exec_slot.h"

#include <errno.h>
#include <string.h>

#define REPAIR_SLACK SECOND /* a task's end does not show how long its files took */

/* These words reach here from the guardian, a transfer, or the task itself. */
static bool note_tells_of_room(const outcome_t *outcome)
{
    const stream_t *note = &outcome->streams[PB__STREAM__NOTE];
    const char *causes[] = {strerror(ENOSPC), strerror(EDQUOT)};

    for (size_t i = 0; note->size > 0 && i < COUNT_OF(causes); i++)
        if (memmem(note->data, note->size, causes[i], strlen(causes[i])))
            return true;
    return false;
}

/* Once for each task, since one that can never fit must end. */
static bool excuse_take(executor_t *self, excused_t task)
{
    for (size_t i = 0; i < self->excused.count; i++)
        if (self->excused.at[i].job == task.job && self->excused.at[i].task == task.task)
            return false;
    VECTOR_PUSH(self->excused, task);
    return true;
}

void executor_forget_excuses(executor_t *self, uint64_t job)
{
    for (size_t i = self->excused.count; i-- > 0;)
        if (self->excused.at[i].job == job)
            self->excused.at[i] = self->excused.at[--self->excused.count];
}

static bool failure_is_excused(executor_t *self, const worker_job_t *job, uint32_t task,
                               const outcome_t *outcome)
{
    Pb__Reason reason = outcome->reason;
    bool is_hosts = reason == PB__REASON__NOT_STARTED || reason == PB__REASON__HOST_FAULT;
    bool is_tasks = reason == PB__REASON__EXITED || reason == PB__REASON__RAISED;
    bool out_of_room =
        (is_hosts || (is_tasks && job->spec->shipped)) && note_tells_of_room(outcome);

    if (!is_hosts && !out_of_room)
        return false;

    int64_t repaired_at = self->settings->repair(self->settings->repair_context, out_of_room);

    return repaired_at > 0 &&
           repaired_at >= (int64_t)(outcome->ended - outcome->duration) - REPAIR_SLACK &&
           excuse_take(self, (excused_t){job->serial, task});
}

void exec_slot_end_task(exec_slot_t *self, const worker_job_t *job, uint32_t task,
                        const outcome_t *outcome, uint64_t ticket)
{
    executor_t *executor = self->executor;

    if (outcome->reason == PB__REASON__SUCCEEDED ||
        !failure_is_excused(executor, job, task, outcome)) {
        worker_core_on_ended(executor->core, self->number, outcome, ticket);
        return;
    }

    outcome_t evicted = {
        .reason = PB__REASON__EVICTED, .ended = outcome->ended, .duration = outcome->duration};

    evicted.streams[PB__STREAM__NOTE] = outcome->streams[PB__STREAM__NOTE];
    uploads_discard(executor->uploads, ticket);
    if (outcome->reason == PB__REASON__NOT_STARTED)
        worker_core_on_unstarted(executor->core, self->number, 0, 1, (int64_t)outcome->ended);
    else
        worker_core_on_ended(executor->core, self->number, &evicted, 0);
}
