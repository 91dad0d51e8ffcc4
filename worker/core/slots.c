/* Which tasks each slot has. Short ones are given in batches sized in time, two at once, so that a
 * slot never waits for the next. */
#include "worker/core/state.h"

#include <stdlib.h>

#define BATCH_NANOSECONDS (4 * MILLISECOND * 1000)
#define HANDOFF_NANOSECONDS 1500 /* what a runner spends on a task besides its function */

static uint32_t batch_limit(const span_t *span)
{
    if (span->job->task_time == 0 || span_goes_singly(span))
        return 1;
    return (uint32_t)MAX(BATCH_NANOSECONDS / (span->job->task_time + HANDOFF_NANOSECONDS), 1);
}

static uint32_t cpus_taken(const span_t *span)
{
    return span && !span->extra ? MIN(MAX(span->job->view.needs->cpus, 1), SLOTS_LIMIT) : 0;
}

static slot_list_t *list_for(worker_core_t *self, const slot_t *slot)
{
    const span_t *first = TAILQ_FIRST(&slot->spans);

    if (!first && slot->number >= self->slot_count)
        return &self->idle_extra;
    if (!first)
        return slot->warm ? &self->idle_warm : &self->idle_cold;
    uint32_t limit = batch_limit(first);
    bool has_room = limit > 1 && slot->tasks <= limit;
    return has_room && !slot->stalled && !slot->stopping ? &self->hungry : NULL;
}

/* After any change to what the slot holds. */
static void slot_settle(worker_core_t *self, slot_t *slot)
{
    const span_t *first = TAILQ_FIRST(&slot->spans);

    self->cpus_used += cpus_taken(first) - slot->cpus;
    slot->cpus = cpus_taken(first);
    if (!first)
        slot->stalled = false;
    if (first && first->fate >= FATE_EVICTED && !slot->stopping) {
        slot->stopping = true;
        worker_act(self, first->fate == FATE_STALE ? WORKER_KILL : WORKER_STOP, slot->number, 0);
    }
    slot_list_t *list = list_for(self, slot);
    if (list == slot->list)
        return;
    if (slot->list)
        TAILQ_REMOVE(slot->list, slot, link);
    if (list)
        TAILQ_INSERT_HEAD(list, slot, link);
    slot->list = list;
}

static void slot_count_tasks(worker_core_t *self, slot_t *slot, held_job_t *job, int64_t change)
{
    self->busy -= slot->tasks > 0;
    job->slots->count -= slot->tasks > 0;
    slot->tasks = (uint32_t)(slot->tasks + change);
    self->busy += slot->tasks > 0;
    job->slots->count += slot->tasks > 0;
    self->in_slots += (uint64_t)change;
}

static slot_t *slot_add(worker_core_t *self)
{
    slot_t *slot = mem_zeroed(sizeof *slot);

    slot->number = (uint32_t)self->slots.count;
    TAILQ_INIT(&slot->spans);
    VECTOR_PUSH(self->slots, slot);
    return slot;
}

void slots_init(worker_core_t *self, uint32_t count)
{
    self->slot_count = count;
    TAILQ_INIT(&self->idle_cold);
    TAILQ_INIT(&self->idle_warm);
    TAILQ_INIT(&self->idle_extra);
    TAILQ_INIT(&self->hungry);
    while (self->slots.count < count)
        slot_add(self);
    while (count > 0)
        slot_settle(self, self->slots.at[--count]);
}

void slots_free(worker_core_t *self)
{
    span_t *span, *next;

    for (size_t i = 0; i < self->slots.count; i++) {
        TAILQ_FOREACH_SAFE (span, &self->slots.at[i]->spans, link, next)
            backlog_release(self, span);
        free(self->slots.at[i]);
    }
    free(self->slots.at);
}

/* The manager has already freed what a disowned attempt had, but its processes have not. */
static bool waits_for_the_dying(const worker_core_t *self, const span_t *span)
{
    for (size_t i = 0; span_is_booked(span) && i < self->slots.count; i++) {
        const span_t *running = TAILQ_FIRST(&self->slots.at[i]->spans);
        if (running && running->fate >= FATE_DROPPED && span_is_booked(running))
            return true;
    }
    return false;
}

/* A command ends the runner in its slot, and so do other cards than the runner has. */
static slot_t *idle_slot_for(worker_core_t *self, const span_t *span)
{
    slot_t *cold = TAILQ_FIRST(&self->idle_cold), *warm = TAILQ_FIRST(&self->idle_warm), *slot;

    if (!span->job->view.spec->function)
        return cold ? cold : warm;
    TAILQ_FOREACH (slot, &self->idle_warm, link)
        if (slot->last_gpus == span->terms.gpus)
            return slot;
    return cold ? cold : warm;
}

static slot_t *slot_choose(worker_core_t *self, const span_t *span)
{
    bool fits = self->cpus_used == 0 || self->cpus_used + cpus_taken(span) <= self->slot_count;
    slot_t *slot;

    if (waits_for_the_dying(self, span))
        return NULL;
    if (span->extra)
        return TAILQ_EMPTY(&self->idle_extra) ? slot_add(self) : TAILQ_FIRST(&self->idle_extra);
    slot = fits && !held_job_is_at_limit(span->job) ? idle_slot_for(self, span) : NULL;
    if (slot || span_goes_singly(span))
        return slot;
    TAILQ_FOREACH (slot, &self->hungry, link)
        if (TAILQ_FIRST(&slot->spans)->job == span->job)
            break;
    return slot;
}

bool slots_start_next(worker_core_t *self, int64_t now, worker_action_t *action)
{
    span_t *span = TAILQ_FIRST(&self->extra_queue);
    slot_t *slot = span ? slot_choose(self, span) : NULL;

    /* Only tasks that wait behind their own job's limit are passed. */
    if (!slot)
        TAILQ_FOREACH (span, &self->queue, link)
            if ((slot = slot_choose(self, span)) || !held_job_is_at_limit(span->job))
                break;
    if (!slot)
        return false;
    uint64_t share = howmany(self->queued + self->in_slots, self->slot_count);
    span = backlog_take(self, span, span_batch_size(span, (uint32_t)MIN(batch_limit(span), share)));
    slot->last_gpus = span->terms.gpus;
    if (slot->tasks == 0) {
        slot->started = now;
        reporting_soon(self, now);
    }
    TAILQ_INSERT_TAIL(&slot->spans, span, link);
    slot->warm = span->job->view.spec->function;
    slot_count_tasks(self, slot, span->job, span->count);
    slot_settle(self, slot);
    *action =
        (worker_action_t){.kind = WORKER_START, .slot = slot->number, .batch = span_batch(span)};
    return true;
}

/* The manager cancels a member when another fails, and has to hear if its eviction was the cause.
 */
static fate_t fate_after(const span_t *span, fate_t fate)
{
    bool stays = span->terms.together && span->fate == FATE_EVICTED && fate == FATE_CANCELLED;

    return stays ? FATE_EVICTED : MAX(span->fate, fate);
}

void slots_condemn(worker_core_t *self, const selection_t *selection, fate_t fate)
{
    span_t *span, *next;

    for (size_t i = 0; i < self->slots.count; i++) {
        slot_t *slot = self->slots.at[i];
        TAILQ_FOREACH_SAFE (span, &slot->spans, link, next) {
            span_t *chosen = span_isolate(span, selection);
            if (chosen)
                chosen->fate = fate_after(chosen, fate);
        }
        slot_settle(self, slot);
    }
}

static bool has_stream_to_send(const worker_core_t *self, uint64_t job, const outcome_t *outcome)
{
    for (Pb__Stream s = 0; s < STREAM_COUNT; s++)
        if (outcome->streams[s].size > 0 && !outcome->streams[s].data &&
            !held_results_have(self, job, outcome, s))
            return true;
    return false;
}

static void result_keep(worker_core_t *self, const span_t *span, outcome_t outcome,
                        uint64_t exec_id, bool saving)
{
    outcome.task = span->first;
    outcome.attempt = span->attempt;

    bool storing = saving || has_stream_to_send(self, span->job->view.id, &outcome);

    if (span->fate >= FATE_DROPPED)
        held_results_discard_attempt(self, span->job->view.id, &outcome);
    /* A runner that was stopped for one task may have reached the next. */
    if (outcome.reason == PB__REASON__CANCELLED && span->fate != FATE_CANCELLED)
        outcome.reason = PB__REASON__EVICTED;

    if (storing && span->fate >= FATE_DROPPED)
        worker_act(self, WORKER_DISCARD, 0, exec_id);
    else if (storing)
        worker_results_add_storing(&self->results, span->job->view.id, &outcome, exec_id);
    else if (span->fate < FATE_DROPPED)
        worker_results_add(&self->results, span->job->view.id, &outcome);
}

static void job_learn_time(held_job_t *job, uint64_t duration)
{
    int64_t sample = (int64_t)MIN(duration, HOUR) * 1000;

    job->task_time = MAX(job->task_time ? (3 * job->task_time + sample) / 4 : sample, 1);
}

void worker_core_on_saving(worker_core_t *self, uint32_t slot_index)
{
    self->slots.at[slot_index]->saving = true;
}

void worker_core_on_ended(worker_core_t *self, uint32_t slot_index, const outcome_t *outcome,
                          uint64_t exec_id)
{
    slot_t *slot = self->slots.at[slot_index];
    span_t *span = TAILQ_FIRST(&slot->spans);

    result_keep(self, span, *outcome, exec_id, slot->saving);
    slot->saving = false;
    job_learn_time(span->job, outcome->duration);
    slot_count_tasks(self, slot, span->job, -1);
    span_advance(span, 1);
    if (span->count == 0) {
        TAILQ_REMOVE(&slot->spans, span, link);
        backlog_release(self, span);
    }
    slot->started = (int64_t)outcome->ended;
    slot->stopping = false;
    slot_settle(self, slot);
    reporting_soon(self, slot->started);
}

void worker_core_on_unstarted(worker_core_t *self, uint32_t slot_index, uint32_t kept,
                              uint32_t count, int64_t now)
{
    slot_t *slot = self->slots.at[slot_index];
    span_t *span = TAILQ_FIRST(&slot->spans);

    if (count > 0)
        slot_count_tasks(self, slot, span->job, -(int64_t)count);
    for (uint32_t left = kept + count; left > 0;) {
        span = span_split(span, left > count ? left - count : left);
        left -= span->count;
        span = left > 0 ? TAILQ_NEXT(span, link) : span;
    }
    /* Backwards from the last of them, so that they keep their order at the front of the queue. */
    for (uint32_t left = count; left > 0;) {
        span_t *previous = TAILQ_PREV(span, span_list, link);
        left -= span->count;
        TAILQ_REMOVE(&slot->spans, span, link);
        backlog_put_back(self, span);
        span = previous;
    }
    slot->stalled = slot->stalled || kept > 0;
    slot->stopping = slot->stopping && kept > 0;
    slot_settle(self, slot);
    reporting_soon(self, now);
}
