/* A runner's life, and its clocks. */
#include "common/base/clock.h"
#include "worker/executor/runner_state.h"

#include <stdlib.h>
#include <string.h>

/* With this many tasks outstanding, results are fetched by the clock and wake nobody. */
#define MANY_TASKS 32
#define DRAIN_INTERVAL (MILLISECOND / 2)

#define RETIRE_GRACE SECOND
#define START_UP_ALLOWANCE MINUTE /* a shorter timeout is about the function, not its imports */

static executor_t *executor_of(const runner_t *self)
{
    return self->slot->executor;
}

static bool first_is_sent(const runner_t *self)
{
    return self->tasks > 0 && self->batches.at[0].serial != 0;
}

void runner_end_process(runner_t *self, stop_cause_t stop_cause, int64_t grace)
{
    if (self->state == PROCESS_NONE)
        return;
    if (self->state != PROCESS_ENDING)
        self->stop_cause = stop_cause;
    self->state = PROCESS_ENDING;
    loop_watch(executor_of(self)->loop, &self->orders_watch, -1, 0);
    frames_close(&self->orders);

    guardian_stop_t stop = {self->exec_id, grace, self->stop_cause.reason == PB__REASON__TIMED_OUT};

    guardian_link_send(self->slot, GUARDIAN_STOP, &stop, sizeof stop);
}

bool runner_is_idle(const runner_t *self)
{
    return self->tasks == 0 || (self->state == PROCESS_ENDING && !first_is_sent(self));
}

upload_source_t runner_current_task(const runner_t *self)
{
    return self->state == PROCESS_READY && first_is_sent(self)
               ? batch_source(&self->batches.at[0].batch, self->exec_id)
               : (upload_source_t){0};
}

void runner_retire(runner_t *self)
{
    if (self->state != PROCESS_ENDING)
        runner_end_process(self, (stop_cause_t){.reason = PB__REASON__CANCELLED}, RETIRE_GRACE);
}

static int64_t time_limit(const runner_t *self)
{
    bool starting = self->state == PROCESS_STARTING;

    if (self->tasks == 0 || self->suspended_at || self->state == PROCESS_ENDING ||
        !(starting || first_is_sent(self)) || self->slot->cached.waiting || self->wanted_at)
        return ALARM_OFF;
    int64_t timeout = self->batches.at[0].batch.terms.timeout;
    return timeout ? self->since + MAX(timeout, starting ? START_UP_ALLOWANCE : 0) : ALARM_OFF;
}

/* From then on the runner will start none of the tasks behind its first. */
static int64_t reclaim_time(const runner_t *self)
{
    return self->tasks > 1 ? self->batches.at[self->batches.count - 1].start_by + 1 : ALARM_OFF;
}

static int64_t idle_limit(const runner_t *self)
{
    bool idle = self->tasks == 0 && self->state == PROCESS_READY;

    return idle ? self->since + executor_of(self)->settings->runner_idle : ALARM_OFF;
}

static void first_task_end(runner_t *self, Pb__Reason reason, bool with_grace)
{
    const worker_batch_t *first = &self->batches.at[0].batch;

    runner_end_process(self, (stop_cause_t){.reason = reason, .task = first->first},
                       with_grace ? executor_grace(executor_of(self), first->job->spec) : 0);
}

void runner_settle(runner_t *self)
{
    loop_t *loop = executor_of(self)->loop;
    bool open = self->state != PROCESS_NONE && !self->results_ended;
    bool by_clock = self->tasks >= MANY_TASKS && !self->capturing;
    int64_t at = MIN(time_limit(self), MIN(reclaim_time(self), idle_limit(self)));

    if (self->capturing) {
        int64_t announce_at = runner_capture_announce(self, clock_steady());
        at = MIN(at, announce_at);
        if (self->tasks > 0 && self->state == PROCESS_READY && capture_has_failed(&self->capture))
            first_task_end(self, PB__REASON__HOST_FAULT, false);
    }
    loop_watch(loop, &self->results_watch, self->results.fd, open && !by_clock ? EPOLLIN : 0);
    loop_alarm(loop, &self->alarm, by_clock ? MIN(at, self->drained_at + DRAIN_INTERVAL) : at);
}

/* The time is read before the results, and the runner reads it after writing each. So a task that
 * is not yet first when they are drained will find its batch too late. */
static void on_alarm(void *context)
{
    runner_t *self = context;
    int64_t now = clock_steady();

    if (runner_results_drain(self)) {
        if (now >= reclaim_time(self))
            runner_give_back(self, 1);
        if (now >= time_limit(self))
            first_task_end(self, PB__REASON__TIMED_OUT, true);
        if (now >= idle_limit(self))
            runner_retire(self);
    }
    runner_advance(self);
}

static bool process_serves(runner_t *self, const worker_batch_t *batch)
{
    const worker_job_t *job = batch->job;

    if (self->outdated || self->slot->claim.gpus != batch->terms.gpus)
        return false;
    if (self->keyed_job == job->serial)
        return true;
    if (executor_of(self)->settings->isolates && (self->in_group || batch->terms.together))
        return false; /* a group has a /dev/shm of its own */
    digest_t key = runner_key(job);
    if (job->spec->restart_worker || memcmp(&key, &self->key, sizeof key) != 0)
        return false;
    self->keyed_job = job->serial;
    return true;
}

static void first_task_refuse(runner_t *self, const char *why)
{
    runner_capture_abandon(self);
    self->tasks = 0;
    self->batches.count = 0;
    exec_slot_refuse(self->slot, &self->batches.at[0].batch, why);
    mapped_files_release(executor_of(self)->mapped, self->slot->number);
}

static void first_task_advance(runner_t *self)
{
    runner_batch_t *first = &self->batches.at[0];
    fault_t fault;

    if (self->state == PROCESS_NONE) {
        if (claim_take(self->slot, &first->batch) &&
            !runner_process_start(self, &first->batch, &fault))
            first_task_refuse(self, fault.text);
    } else if (!process_serves(self, &first->batch)) {
        runner_retire(self);
    } else if (self->state == PROCESS_READY &&
               runner_orders_send(self, first, &fault) == ORDER_FAILED) {
        first_task_refuse(self, fault.text);
    }
}

void runner_advance(runner_t *self)
{
    if (self->wanted_at)
        runner_fetch_advance(self);
    else if (self->tasks > 0 && !first_is_sent(self))
        first_task_advance(self);
    else if (self->tasks == 0 && self->outdated)
        runner_retire(self);
    runner_settle(self);
}

void runner_add(runner_t *self, const worker_batch_t *batch)
{
    bool may_go = self->state == PROCESS_READY && process_serves(self, batch) &&
                  (self->tasks == 0 || (first_is_sent(self) && !batch->in_blob));
    uint32_t before = self->tasks;
    fault_t fault;

    VECTOR_PUSH(self->batches, (runner_batch_t){.batch = *batch});
    self->tasks += batch->count;
    if (may_go && runner_orders_send(self, &self->batches.at[self->batches.count - 1], &fault) ==
                      ORDER_SENT) {
        runner_settle(self);
        return;
    }
    if (before > 0) {
        self->batches.count--;
        self->tasks = before;
        worker_core_on_unstarted(executor_of(self)->core, self->slot->number, before, batch->count,
                                 clock_steady());
        return;
    }
    runner_give_back(self, 1);
    runner_advance(self);
}

void runner_stop(runner_t *self, bool with_grace)
{
    runner_results_drain(self);
    if (first_is_sent(self)) {
        first_task_end(self, PB__REASON__CANCELLED, with_grace);
    } else if (self->tasks > 0) {
        runner_give_back(self, 0);
        if (self->state == PROCESS_STARTING)
            runner_retire(self);
    }
    runner_settle(self);
}

void runner_outdate(runner_t *self)
{
    self->outdated = self->state != PROCESS_NONE;
    runner_advance(self);
}

void runner_on_fetched(runner_t *self)
{
    self->since = clock_steady();
    runner_settle(self);
}

void runner_suspend(runner_t *self, bool suspended)
{
    int64_t now = clock_steady();

    if (!suspended && self->suspended_at)
        self->since = MIN(self->since + now - self->suspended_at, now);
    self->suspended_at = suspended ? now : 0;
    runner_settle(self);
}

void runner_forget_job(runner_t *self, uint64_t serial)
{
    if (self->job != serial || self->state != PROCESS_READY)
        return;
    self->job = 0;
    frames_put(&self->orders, RUNNER_JOB_END, NULL, 0);
    runner_orders_flush(self);
    if (self->slot->claim.job && self->tasks == 0)
        runner_retire(self);
}

/* What the process's end means for its first task. */
static void first_task_blame(runner_t *self, const outcome_t *exit, process_state_t state)
{
    const stream_t *note = &exit->streams[PB__STREAM__NOTE];
    outcome_t outcome = {.reason = exit->reason, .code = exit->code, .ended = exit->ended};
    char *words = note->size ? mem_format("%.*s", (int)note->size, note->data) : NULL;

    outcome.duration = (uint64_t)MAX((int64_t)exit->ended - self->since, 0);
    if (state == PROCESS_ENDING) {
        bool is_the_cause = self->stop_cause.task == self->batches.at[0].batch.first;
        outcome.reason = is_the_cause ? self->stop_cause.reason : PB__REASON__CANCELLED;
        outcome.code = outcome.reason == PB__REASON__NOT_STARTED ? 126 : 0;
        if (is_the_cause && self->stop_cause.words)
            mem_replace(&words, self->stop_cause.words);
    } else if (state == PROCESS_STARTING && outcome.reason <= PB__REASON__CRASHED) {
        outcome.reason = PB__REASON__NOT_STARTED;
        outcome.code = outcome.code == 127 ? 127 : 126;
        if (!self->capturing || self->capture.streams[PB__STREAM__STDERR].size == 0)
            mem_replace(&words, "the job's program ended without becoming a task runner");
    } else if (outcome.reason == PB__REASON__SUCCEEDED) {
        outcome.reason = PB__REASON__EXITED;
        mem_replace(&words, "the function called exit(0) and gave no result");
    }
    runner_give_back(self, 1);
    runner_finish_task(self, &outcome, words);
    free(words);
}

void runner_on_exit(runner_t *self, const outcome_t *outcome)
{
    while (!runner_results_drain(self))
        continue;

    process_state_t state = self->state;
    bool blamed = first_is_sent(self) ||
                  (self->tasks > 0 && (state == PROCESS_STARTING || self->stop_cause.task != 0));
    if (blamed) {
        runner_capture_open(self);
        for (size_t i = 0; i < COUNT_OF(self->outputs); i++)
            capture_drain(&self->capture, self->outputs[i].stream, self->outputs[i].fd);
    }
    runner_process_close(self);
    if (blamed)
        first_task_blame(self, outcome, state);
    self->stop_cause = (stop_cause_t){0};
    runner_capture_abandon(self);
    runner_settle(self);
}

runner_t *runner_new(exec_slot_t *slot)
{
    runner_t *self = mem_zeroed(sizeof *self);

    self->slot = slot;
    self->orders.fd = self->results.fd = self->value_files.fd = -1;
    self->orders_watch = (watch_t){.handler = runner_orders_flush, .context = self};
    self->results_watch = (watch_t){.handler = runner_results_on_ready, .context = self};
    self->alarm = (alarm_t){.handler = on_alarm, .context = self};
    for (Pb__Stream s = PB__STREAM__STDOUT; s <= PB__STREAM__STDERR; s++)
        self->outputs[s] = (runner_output_t){
            self, s, -1, {.handler = runner_output_on_ready, .context = &self->outputs[s]}};
    capture_init(&self->capture, slot->executor->settings->spool);
    return self;
}

void runner_destroy(runner_t **self_at)
{
    runner_t *self = *self_at;

    if (!self)
        return;
    runner_process_close(self);
    loop_alarm(executor_of(self)->loop, &self->alarm, ALARM_OFF);
    capture_free(&self->capture);
    free(self->batches.at);
    free(self->wanted.at);
    free(self->note);
    free(self);
    *self_at = NULL;
}
