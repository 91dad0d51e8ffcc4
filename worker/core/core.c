/* The core's life, its actions, and the events that come from the worker's own host. */
#include "worker/core/state.h"

#include <stdlib.h>
#include <string.h>

worker_core_t *worker_core_new(const char *name, uint32_t slots, uint64_t incarnation)
{
    worker_core_t *self = mem_zeroed(sizeof *self);

    self->name = mem_string(name);
    self->incarnation = incarnation;
    self->next_expiry = self->reporting.due = WORKER_NEVER;
    TAILQ_INIT(&self->jobs);
    TAILQ_INIT(&self->queue);
    TAILQ_INIT(&self->extra_queue);
    TAILQ_INIT(&self->held.list);
    self->held.limit = UINT64_MAX;
    worker_results_init(&self->results);
    slots_init(self, slots);
    return self;
}

void worker_core_destroy(worker_core_t **self_at)
{
    worker_core_t *self = *self_at;
    exec_ids_t exec_ids = {0};

    if (!self)
        return;
    backlog_condemn(self, SELECT_ALL, FATE_DROPPED);
    slots_free(self);
    self->slots.count = 0;
    backlog_forget_unused_jobs(self);
    worker_results_forget(&self->results, 0, NULL, &exec_ids);
    held_results_discard(self, 0, true);
    free(self->held.copied.at);
    free(self->held.lost.at);
    free(exec_ids.at);
    free(self->reporting.returned.at);
    free(self->actions.at);
    free(self->paused);
    free(self->name);
    free(self);
    *self_at = NULL;
}

/* Starts come last, so that a Stop never meets a task that began after it was decided. */
bool worker_core_next_action(worker_core_t *self, int64_t now, worker_action_t *action)
{
    if (self->actions_taken < self->actions.count) {
        *action = self->actions.at[self->actions_taken++];
        return true;
    }
    self->actions.count = self->actions_taken = 0;
    return slots_start_next(self, now, action);
}

void worker_condemn(worker_core_t *self, const selection_t *selection, fate_t fate)
{
    backlog_condemn(self, selection, fate);
    slots_condemn(self, selection, fate);
}

void worker_core_on_stored(worker_core_t *self, uint64_t exec_id, const char *failure, int64_t now)
{
    if (worker_results_stored(&self->results, exec_id, failure))
        reporting_soon(self, now);
}

void worker_core_pause(worker_core_t *self, const char *why)
{
    if (why && self->paused ? strcmp(why, self->paused) == 0 : why == self->paused)
        return;
    free(self->paused);
    self->paused = why ? mem_string(why) : NULL;
    self->reporting.urgent = true;
    if (why)
        worker_condemn(self, SELECT_ALL, FATE_RECALLED);
}

void worker_core_report_now(worker_core_t *self)
{
    self->reporting.urgent = true;
}

void worker_core_suspend(worker_core_t *self, bool suspended)
{
    if (suspended != self->suspended)
        worker_act(self, suspended ? WORKER_SUSPEND : WORKER_RESUME, 0, 0);
    self->suspended = suspended;
}

void worker_core_evict(worker_core_t *self)
{
    worker_condemn(self, SELECT_ALL, FATE_EVICTED);
}

void worker_core_leave(worker_core_t *self)
{
    self->leaving = self->reporting.urgent = true;
    worker_core_evict(self);
}
