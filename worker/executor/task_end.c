/* Tells the core how a task ended. One that failed for a fault of this worker, which the worker has
 * since repaired or taken itself out of use for, runs again and is not counted. */
#include "worker/executor/saves.h"
#include "worker/guardian/guardian_protocol.h"

#include <errno.h>
#include <string.h>

#define REPAIR_SLACK SECOND /* a task's end does not show how long its files took */

static bool note_has(const outcome_t *outcome, const char *words)
{
    const stream_t *note = &outcome->streams[PB__STREAM__NOTE];

    return note->size > 0 && memmem(note->data, note->size, words, strlen(words));
}

/* These words reach here from the guardian, a transfer, or the task itself. */
static bool note_tells_of_room(const outcome_t *outcome)
{
    return note_has(outcome, strerror(ENOSPC)) || note_has(outcome, strerror(EDQUOT));
}

/* A task is run again in this way only once, since one that can never fit must end. */
static bool free_retry_take(executor_t *self, free_retry_t task)
{
    for (size_t i = 0; i < self->free_retries.count; i++)
        if (self->free_retries.at[i].job == task.job && self->free_retries.at[i].task == task.task)
            return false;
    VECTOR_PUSH(self->free_retries, task);
    return true;
}

void executor_forget_free_retries(executor_t *self, uint64_t job)
{
    for (size_t i = self->free_retries.count; i-- > 0;)
        if (self->free_retries.at[i].job == job)
            self->free_retries.at[i] = self->free_retries.at[--self->free_retries.count];
}

static bool failure_earns_free_retry(executor_t *self, const worker_job_t *job, uint32_t task,
                                     const outcome_t *outcome)
{
    Pb__Reason reason = outcome->reason;
    bool is_hosts = reason == PB__REASON__NOT_STARTED || reason == PB__REASON__HOST_FAULT;
    bool is_tasks = reason == PB__REASON__EXITED || reason == PB__REASON__RAISED;
    bool out_of_room =
        (is_hosts || (is_tasks && job->spec->shipped)) && note_tells_of_room(outcome);

    if (!is_hosts && !out_of_room)
        return false;
    if (is_hosts && note_has(outcome, INPUT_DAMAGED_WORDS))
        return free_retry_take(self, (free_retry_t){job->serial, task});

    int64_t repaired_at = self->settings->repair(self->settings->context, out_of_room);

    return repaired_at > 0 &&
           repaired_at >= (int64_t)(outcome->ended - outcome->duration) - REPAIR_SLACK &&
           free_retry_take(self, (free_retry_t){job->serial, task});
}

void exec_slot_end_task(exec_slot_t *self, const worker_job_t *job, uint32_t task,
                        const outcome_t *outcome, uint64_t exec_id)
{
    executor_t *executor = self->executor;
    bool saving = self->saves && saves_end(self, outcome->reason == PB__REASON__SUCCEEDED);

    if (outcome->reason == PB__REASON__SUCCEEDED ||
        !failure_earns_free_retry(executor, job, task, outcome)) {
        if (saving)
            worker_core_on_saving(executor->core, self->number);
        worker_core_on_ended(executor->core, self->number, outcome, exec_id);
        return;
    }

    outcome_t evicted = {
        .reason = PB__REASON__EVICTED, .ended = outcome->ended, .duration = outcome->duration};

    evicted.streams[PB__STREAM__NOTE] = outcome->streams[PB__STREAM__NOTE];
    for (Pb__Stream s = 0; s <= PB__STREAM__STDERR; s++)
        if (outcome->streams[s].data) /* a longer one may be what took the room */
            evicted.streams[s] = outcome->streams[s];
    uploads_discard(executor->uploads, exec_id);
    if (outcome->reason == PB__REASON__NOT_STARTED)
        worker_core_on_unstarted(executor->core, self->number, 0, 1, (int64_t)outcome->ended);
    else
        worker_core_on_ended(executor->core, self->number, &evicted, 0);
}
