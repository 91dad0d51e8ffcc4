/* A slot's command tasks. Its guardian gets short ones ahead of time, so that it starts each the
 * moment that the last has ended, and workerd is not woken for every one. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/executor/exec_slot.h"
#include "worker/executor/runner.h"
#include "worker/executor/saves.h"

#include <string.h>

static void give_back(exec_slot_t *self, size_t kept, uint32_t count)
{
    if (count > 0)
        worker_core_on_unstarted(self->executor->core, self->number, (uint32_t)kept, count,
                                 clock_steady());
}

static void batch_send(exec_slot_t *self, worker_batch_t batch)
{
    self->command_job = batch.job;
    for (; batch.count > 0; batch.count--, batch.first++) {
        uint64_t exec_id = ++self->executor->last_exec_id;

        VECTOR_PUSH(self->sent, batch_source(&batch, exec_id));
        saves_introduce(self, &batch);
        guardian_link_put_run(self, &batch, exec_id, NULL);
        if (batch.sizes)
            batch.data += *batch.sizes++;
    }
    guardian_link_flush(self);
}

/* Whether the guardian can start a task of the job now; if not, it is on its way to that. */
static bool commands_may_start(exec_slot_t *self)
{
    if (self->use == EXEC_SLOT_RUNNER)
        runner_retire(self->runner);
    return self->use != EXEC_SLOT_RUNNER && claim_take(self, &self->waiting);
}

void commands_advance(exec_slot_t *self)
{
    worker_batch_t batch = self->waiting;
    fault_t fault;

    if (!commands_may_start(self))
        return;
    self->waiting.count = 0;
    if (guardian_link_open(self, &fault))
        batch_send(self, batch);
    else
        exec_slot_refuse(self, &batch, fault.text);
}

void commands_add(exec_slot_t *self, const worker_batch_t *batch)
{
    if (self->waiting.count > 0) {
        give_back(self, self->waiting.count, batch->count);
    } else if (self->sent.count > 0) {
        batch_send(self, *batch);
    } else {
        /* Alone, since the slot may not be ready, or the job may not have been prepared for. */
        bool ready = self->use == EXEC_SLOT_EMPTY && self->known_job == batch->job->serial;
        self->waiting = *batch;
        self->waiting.count = ready ? batch->count : 1;
        give_back(self, self->waiting.count, batch->count - self->waiting.count);
        commands_advance(self);
    }
}

void commands_stop(exec_slot_t *self, bool with_grace)
{
    uint32_t waiting = self->waiting.count;

    self->waiting.count = 0;
    give_back(self, 0, waiting);
    if (self->sent.count == 0)
        return;
    guardian_stop_t stop = {
        .exec_id = self->sent.at[0].exec_id,
        .grace = with_grace ? executor_grace(self->executor, self->command_job->spec) : 0};
    guardian_link_send(self, GUARDIAN_STOP, &stop, sizeof stop);
}

static void sent_remove(exec_slot_t *self, size_t first, size_t count)
{
    self->sent.count -= count;
    memmove(self->sent.at + first, self->sent.at + first + count,
            (self->sent.count - first) * sizeof *self->sent.at);
    if (self->sent.count == 0)
        self->use = EXEC_SLOT_EMPTY;
}

void commands_on_skipped(exec_slot_t *self, uint32_t count)
{
    sent_remove(self, 1, count);
    give_back(self, 1, count);
}

void commands_on_ended(exec_slot_t *self, const outcome_t *outcome)
{
    const stream_t *note = &outcome->streams[PB__STREAM__NOTE];
    upload_source_t source = self->sent.at[0];

    if (outcome->reason == PB__REASON__HOST_FAULT)
        log_fault("%.*s", (int)note->size, (const char *)note->data);
    sent_remove(self, 0, 1);
    uploads_finish(self->executor->uploads, &source, outcome);
    exec_slot_end_task(self, self->command_job, source.task, outcome, source.exec_id);
}
