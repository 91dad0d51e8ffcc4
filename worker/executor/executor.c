#include "common/base/clock.h"
#include "common/base/log.h"
#include "worker/executor/exec_slot.h"
#include "worker/executor/runner.h"
#include "worker/executor/saves.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define EXIT_WAIT (3 * SECOND)

int64_t executor_grace(const executor_t *self, const Pb__JobSpec *spec)
{
    return spec->grace ? (int64_t)MIN(spec->grace, DURATION_LIMIT) : self->settings->grace;
}

bool executor_credential(const executor_t *self, const worker_job_t *job, credential_t *credential,
                         curve_key_t *ticket_secret)
{
    const profile_t *manager = self->settings->manager;

    if (job->owner->task_key.len != KEY_SIZE || job->assign->ticket_secret.len != KEY_SIZE)
        return false;
    *credential = (credential_t){
        .database = job->database, .job = job->id, .manager_key = manager->manager_key};
    memcpy(&credential->task_key, job->owner->task_key.data, KEY_SIZE);
    memcpy(credential->address, manager->address, strlen(manager->address));
    memcpy(ticket_secret, job->assign->ticket_secret.data, KEY_SIZE);
    return true;
}

void exec_slot_refuse(exec_slot_t *self, const worker_batch_t *batch, const char *why)
{
    outcome_t outcome = {
        .reason = PB__REASON__NOT_STARTED, .code = 126, .ended = (uint64_t)clock_steady()};

    log_fault("%s", why);
    if (self->use == EXEC_SLOT_EMPTY)
        claim_release(self);
    outcome.streams[PB__STREAM__NOTE] = (stream_t){strnlen(why, NOTE_LIMIT), (const uint8_t *)why};
    exec_slot_end_task(self, batch->job, batch->first, &outcome, 0);
}

void exec_slot_advance(exec_slot_t *self)
{
    if (self->waiting.count > 0)
        commands_advance(self);
    else if (self->runner)
        runner_advance(self->runner);
}

void exec_slot_on_ended(exec_slot_t *self, const outcome_t *outcome)
{
    cache_release(self->executor->cache, &self->cached);
    claim_release(self);
    if (self->use == EXEC_SLOT_COMMAND) {
        commands_on_ended(self, outcome);
        return;
    }
    self->use = EXEC_SLOT_EMPTY;
    runner_on_exit(self->runner, outcome);
    exec_slot_advance(self);
}

static void exec_slot_start(exec_slot_t *self, const worker_batch_t *batch)
{
    if (!batch->job->spec->function) {
        commands_add(self, batch);
        return;
    }
    if (!self->runner)
        self->runner = runner_new(self);
    runner_add(self->runner, batch);
}

static void exec_slot_stop(exec_slot_t *self, bool with_grace)
{
    if (self->waiting.count > 0 || self->sent.count > 0)
        commands_stop(self, with_grace);
    else if (self->runner)
        runner_stop(self->runner, with_grace);
}

static void exec_slot_obey_general(exec_slot_t *self, const worker_action_t *action)
{
    bool suspends = action->kind == WORKER_SUSPEND;

    if (suspends || action->kind == WORKER_RESUME) {
        if (self->use != EXEC_SLOT_EMPTY)
            guardian_link_send(self, suspends ? GUARDIAN_SUSPEND : GUARDIAN_RESUME, NULL, 0);
        if (self->runner)
            runner_suspend(self->runner, suspends);
    } else if (self->runner && action->kind == WORKER_RESTART_RUNNERS) {
        runner_outdate(self->runner);
    } else if (self->runner && action->kind == WORKER_FORGET_JOB) {
        runner_forget_job(self->runner, action->key);
    }
}

static void exec_slot_add(executor_t *self)
{
    exec_slot_t *slot = mem_zeroed(sizeof *slot);

    *slot = (exec_slot_t){.executor = self, .number = (uint32_t)self->slots.count};
    guardian_link_init(slot);
    VECTOR_PUSH(self->slots, slot);
}

static void action_obey(executor_t *self, const worker_action_t *action)
{
    switch (action->kind) {
    case WORKER_START:
        while (action->slot >= self->slots.count)
            exec_slot_add(self);
        exec_slot_start(self->slots.at[action->slot], &action->batch);
        return;
    case WORKER_STOP:
    case WORKER_KILL:
        exec_slot_stop(self->slots.at[action->slot], action->kind == WORKER_STOP);
        return;
    case WORKER_DISCARD:
        uploads_discard(self->uploads, action->key);
        return;
    case WORKER_HOLD:
        held_files_obey(self->held, action);
        return;
    case WORKER_FORGET_JOB:
        mapped_files_forget_job(self->mapped, action->key);
        executor_forget_free_retries(self, action->key);
        break;
    case WORKER_SUSPEND:
    case WORKER_RESUME:
        self->suspended = action->kind == WORKER_SUSPEND;
        break;
    case WORKER_RESTART_RUNNERS:
        break;
    }
    for (size_t i = 0; i < self->slots.count; i++)
        exec_slot_obey_general(self->slots.at[i], action);
}

void executor_act(executor_t *self)
{
    worker_action_t action;

    while (worker_core_next_action(self->core, clock_steady(), &action))
        action_obey(self, &action);
}

bool executor_make_room(executor_t *self, uint64_t bytes)
{
    return cache_evict(self->cache, bytes);
}

void executor_retire_runners(executor_t *self)
{
    for (size_t i = 0; i < self->slots.count; i++) {
        exec_slot_t *slot = self->slots.at[i];

        if (slot->use == EXEC_SLOT_RUNNER && runner_is_idle(slot->runner))
            runner_retire(slot->runner);
    }
}

void executor_reap(void)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

static void on_stored(void *context, uint64_t exec_id, const char *failure)
{
    executor_t *self = context;

    if (failure)
        log_fault("%s", failure);
    if (!held_files_on_uploaded(self->held, exec_id, failure))
        worker_core_on_stored(self->core, exec_id, failure, clock_steady());
}

static bool on_holdable(void *context, const upload_source_t *source, Pb__Stream stream,
                        file_extent_t extent, const char *path)
{
    return held_files_adopt(((executor_t *)context)->held, source, stream, extent, path);
}

void executor_advance(void *context)
{
    executor_t *self = context;

    for (size_t i = 0; i < self->slots.count; i++)
        exec_slot_advance(self->slots.at[i]);
}

executor_t *executor_new(const executor_settings_t *settings, loop_t *loop, worker_core_t *core,
                         bulk_t *bulk, downloads_t *downloads)
{
    executor_t *self = mem_zeroed(sizeof *self);

    *self = (executor_t){
        .settings = settings,
        .loop = loop,
        .core = core,
        .bulk = bulk,
        .uploads = uploads_new(bulk, settings->spool, on_stored, on_holdable, self),
        .cache = cache_new(settings->cache, settings->cache_size, loop, bulk, downloads),
        .retry = {.handler = executor_advance, .context = self},
    };
    self->held = held_files_new(core, self->cache, self->uploads, &self->last_exec_id);
    worker_core_limit_held(core, settings->cache_size / 2);
    self->mapped = mapped_files_new(settings->mapped, self->cache, loop, executor_advance, self);
    return self;
}

/* SIGCHLD is blocked. A process that cannot die is left to its guardian. */
static void guardians_await(void)
{
    int64_t give_up_at = clock_steady() + EXIT_WAIT;
    struct timespec pause = {.tv_nsec = 100 * MILLISECOND * 1000};
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) >= 0 && clock_steady() < give_up_at;)
        if (ended == 0)
            sigtimedwait(&child, NULL, &pause);
}

void executor_destroy(executor_t **self_at)
{
    executor_t *self = *self_at;

    if (!self)
        return;
    loop_alarm(self->loop, &self->retry, ALARM_OFF);
    saves_drop_all(self);
    for (size_t i = 0; i < self->slots.count; i++) {
        exec_slot_t *slot = self->slots.at[i];
        cache_release(self->cache, &slot->cached);
        runner_destroy(&slot->runner);
        guardian_link_close(slot);
        free(slot->sent.at);
        free(slot->claim.ids.at);
        free(slot);
    }
    guardians_await();
    mapped_files_destroy(&self->mapped);
    held_files_destroy(&self->held);
    cache_destroy(&self->cache);
    uploads_destroy(&self->uploads);
    free(self->slots.at);
    free(self->free_retries.at);
    free(self);
    *self_at = NULL;
}
