/* workerd's end of each guardian. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/process_tree.h"
#include "common/net/address.h"
#include "worker/executor/runner.h"
#include "worker/executor/saves.h"
#include "worker/files/capture.h"
#include "worker/host/cgroup.h"
#include "worker/host/priority.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* With this many commands sent, their ends are fetched by the clock and wake nobody. */
#define MANY_COMMANDS 3
#define DRAIN_INTERVAL (2 * MILLISECOND)

bool exec_slot_fault(fault_t *fault, const char *what)
{
    const char *advice = errno == EMFILE   ? "; raise its limit on open files (ulimit -n, or "
                                             "LimitNOFILE=), or give it fewer slots"
                         : errno == EAGAIN ? "; raise its process limit (ulimit -u, or TasksMax=)"
                                           : "";

    return fault_set(fault, FAULT_FAILED, "the worker cannot %s: %m%s", what, advice);
}

void guardian_link_flush(exec_slot_t *slot)
{
    loop_t *loop = slot->executor->loop;
    bool by_clock = slot->sent.count >= MANY_COMMANDS;

    frames_flush(&slot->frames);
    loop_watch(loop, &slot->watch, slot->frames.fd,
               (by_clock ? 0 : EPOLLIN) | (frames_has_unsent(&slot->frames) ? EPOLLOUT : 0));
    if (!by_clock)
        loop_alarm(loop, &slot->drain, ALARM_OFF);
    else if (!slot->drain.armed)
        loop_alarm(loop, &slot->drain, clock_steady() + DRAIN_INTERVAL);
}

void guardian_link_send(exec_slot_t *slot, guardian_frame_t kind, const void *data, size_t size)
{
    frames_put(&slot->frames, kind, data, size);
    guardian_link_flush(slot);
}

void guardian_link_close(exec_slot_t *slot)
{
    loop_watch(slot->executor->loop, &slot->watch, -1, 0);
    loop_alarm(slot->executor->loop, &slot->drain, ALARM_OFF);
    frames_close(&slot->frames);
    free(slot->cgroup);
    slot->cgroup = NULL;
    slot->guardian = 0;
    slot->known_job = 0;
}

static bool is_guardian(void *context, pid_t child)
{
    const executor_t *executor = context;

    for (size_t i = 0; i < executor->slots.count; i++)
        if (executor->slots.at[i]->guardian == child)
            return true;
    return false;
}

/* Its processes have passed to workerd, the next subreaper up, once it has been waited for. */
static void on_guardian_lost(exec_slot_t *slot)
{
    static const char NOTE[] = "the process that watched over the task on the worker was killed";
    outcome_t outcome = {.reason = PB__REASON__HOST_FAULT, .ended = (uint64_t)clock_steady()};

    log_fault("the guardian of slot %u was killed", slot->number + 1);
    if (slot->cgroup)
        cgroup_kill(slot->cgroup);
    waitpid(slot->guardian, NULL, 0);
    guardian_link_close(slot);
    process_tree_signal(SIGKILL, is_guardian, slot->executor);
    if (slot->use == EXEC_SLOT_COMMAND) {
        capture_remove_files(slot->executor->settings->spool, slot->sent.at[0].exec_id);
        commands_on_skipped(slot, (uint32_t)slot->sent.count - 1);
    }
    outcome.streams[PB__STREAM__NOTE] = (stream_t){strlen(NOTE), (const uint8_t *)NOTE};
    if (slot->use != EXEC_SLOT_EMPTY)
        exec_slot_on_ended(slot, &outcome);
}

static void on_ended(exec_slot_t *slot, frame_t *frame)
{
    guardian_ended_t ended;

    frame_take(frame, &ended, sizeof ended);
    outcome_t outcome = {.reason = ended.reason,
                         .code = ended.code,
                         .ended = ended.ended,
                         .duration = ended.duration,
                         .cpu_time = ended.cpu_time,
                         .peak_memory = ended.peak_memory,
                         .digests = ended.digests};
    for (size_t s = 0; s < STREAM_COUNT; s++) {
        outcome.streams[s].size = ended.sizes[s];
        if (ended.stored >> s & 1)
            continue;
        outcome.streams[s].data = frame->data;
        frame->data += ended.sizes[s];
    }
    exec_slot_on_ended(slot, &outcome);
}

static void on_needs(exec_slot_t *slot, frame_t *frame)
{
    guardian_needs_t needs;

    frame_take(frame, &needs, sizeof needs);
    slot->cached_for = needs.exec_id;
    cache_request(slot->executor->cache, &slot->cached, &needs.client, frame->data,
                  frame->size / sizeof(cache_entry_t));
}

static void on_cached(void *context, const char *failure)
{
    exec_slot_t *slot = context;

    frames_put(&slot->frames, GUARDIAN_FETCHED, &slot->cached_for, sizeof(uint64_t));
    if (failure)
        frames_add(&slot->frames, failure, strlen(failure));
    guardian_link_flush(slot);
    if (slot->use == EXEC_SLOT_RUNNER)
        runner_on_fetched(slot->runner);
}

static void on_saved(exec_slot_t *slot, frame_t *frame)
{
    upload_source_t source;

    if (slot->use == EXEC_SLOT_COMMAND)
        saves_take(slot, slot->sent.at, frame);
    else
        saves_take(slot, runner_source(slot->runner, &source) ? &source : NULL, frame);
}

static void on_ready(void *context)
{
    exec_slot_t *slot = context;
    frames_fill_t filled = frames_fill(&slot->frames);
    guardian_grew_t grew;
    uint32_t skipped;
    uint64_t bytes;
    frame_t frame;

    while (frames_next(&slot->frames, &frame)) {
        if (frame.kind == GUARDIAN_ENDED)
            on_ended(slot, &frame);
        else if (frame.kind == GUARDIAN_SKIPPED && frame_take(&frame, &skipped, sizeof skipped))
            commands_on_skipped(slot, skipped);
        else if (frame.kind == GUARDIAN_NEEDS)
            on_needs(slot, &frame);
        else if (frame.kind == GUARDIAN_SAVED)
            on_saved(slot, &frame);
        else if (frame.kind == GUARDIAN_ECHO)
            frames_put(&slot->frames, GUARDIAN_FETCHED, frame.data, frame.size);
        else if (frame.kind == GUARDIAN_CACHED && frame_take(&frame, &bytes, sizeof bytes))
            cache_count(slot->executor->cache, bytes);
        else if (frame_take(&frame, &grew, sizeof grew))
            uploads_grow(slot->executor->uploads, slot->sent.at, grew.stream, grew.size,
                         grew.digest);
    }
    if (filled == FRAMES_ENDED)
        on_guardian_lost(slot);
    else
        guardian_link_flush(slot);
}

void guardian_link_init(exec_slot_t *slot)
{
    slot->frames.fd = -1;
    slot->cached = (cache_request_t){on_cached, .context = slot};
    slot->watch = (watch_t){.handler = on_ready, .context = slot};
    slot->drain = (alarm_t){.handler = on_ready, .context = slot};
}

/* /proc/self/exe is this very build even after an upgrade. In a session of its own, the guardian
 * gets no signal that is meant for workerd's terminal or process group. */
static int guardian_spawn(pid_t *pid, int socket, int lock)
{
    char *argv[] = {GUARDIAN_NAME, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;

    memset(&all, 0xFF, sizeof all); /* sigfillset omits two, which posix_spawn would then ignore */
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, GUARDIAN_SOCKET_FD);
    posix_spawn_file_actions_adddup2(&files, lock, GUARDIAN_LOCK_FD);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int error = posix_spawn(pid, "/proc/self/exe", &files, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static void setup_put(exec_slot_t *slot)
{
    const executor_settings_t *settings = slot->executor->settings;
    guardian_setup_t setup = {
        settings->open_files,   settings->first_private_uid, settings->shared,
        slot->number,           settings->isolates,          settings->show_count,
        settings->scratch_size, settings->sampled_memory,    settings->no_tunnels};
    const char *texts[] = {settings->worker, settings->state,   settings->spool,
                           settings->cache,  settings->scratch, slot->cgroup ? slot->cgroup : ""};

    frames_put(&slot->frames, GUARDIAN_SETUP, &setup, sizeof setup);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        frames_add(&slot->frames, texts[i], strlen(texts[i]) + 1);
    for (size_t i = 0; i < settings->show_count; i++)
        frames_add(&slot->frames, settings->show[i], strlen(settings->show[i]) + 1);
    for (size_t i = 0; i < settings->env_count; i++)
        frames_add(&slot->frames, settings->env[i], strlen(settings->env[i]) + 1);
}

void executor_lower_priority(executor_t *self)
{
    for (size_t i = 0; i < self->slots.count; i++)
        if (self->slots.at[i]->guardian)
            priority_lower(self->slots.at[i]->guardian);
}

bool guardian_link_open(exec_slot_t *slot, fault_t *fault)
{
    const executor_settings_t *settings = slot->executor->settings;
    int ends[2];

    if (slot->guardian)
        return true;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return exec_slot_fault(fault, "start a slot");
    int error = guardian_spawn(&slot->guardian, ends[1], settings->tasks_lock);
    close(ends[1]);
    slot->frames.fd = ends[0];
    if (error) {
        guardian_link_close(slot);
        errno = error;
        return exec_slot_fault(fault, "start a slot");
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    if (settings->low_priority)
        priority_lower(slot->guardian);
    if (settings->cgroup)
        slot->cgroup = cgroup_make_slot(settings->cgroup, slot->number);
    setup_put(slot);
    return true;
}

static void job_put(exec_slot_t *slot, const worker_job_t *job)
{
    guardian_job_t ids = {job->id, job->database, job->serial};
    Pb__Assign assign = *job->assign;
    Pb__JobSpec spec = *job->spec;
    bytes_t encoded = {0};
    arena_t arena = {0};

    if (assign.roster) {
        assign.roster = arena_copy(&arena, assign.roster, sizeof *assign.roster);
        assign.roster->manager_host =
            arena_string(&arena, address_host(slot->executor->settings->manager->address).text);
    }
    spec.job_data = NULL;
    assign.spec = &spec;
    wire_encode(&assign, &encoded);
    frames_put(&slot->frames, GUARDIAN_JOB, &ids, sizeof ids);
    frames_add(&slot->frames, encoded.at, encoded.count);
    free(encoded.at);
    arena_clear(&arena);
    slot->known_job = job->serial;
}

static void variable_add(bytes_t *env, const char *entry)
{
    bytes_append(env, entry, strlen(entry) + 1);
}

static void command_export(const exec_slot_t *slot, const worker_batch_t *batch, bytes_t *env)
{
    credential_t credential;
    curve_key_t secret;
    arena_t arena = {0};

    if (executor_credential(slot->executor, batch->job, &credential, &secret)) {
        credential_issue(&credential, &secret, batch->first, batch->attempt);
        variable_add(env, arena_format(&arena, CREDENTIAL_VARIABLE "=%s",
                                       credential_format(&credential, &arena)));
    }
    arena_clear(&arena);
}

void guardian_link_put_run(exec_slot_t *slot, const worker_batch_t *batch, uint64_t exec_id,
                           const int *runner_fds)
{
    frames_t *frames = &slot->frames;
    bytes_t env = {0};

    claim_export(slot, &env);
    if (!runner_fds)
        command_export(slot, batch, &env);
    guardian_run_t run = {
        .exec_id = exec_id,
        .start_by = clock_steady() + START_WITHIN,
        .grace = executor_grace(slot->executor, batch->job->spec),
        .timeout = runner_fds ? 0 : batch->terms.timeout,
        .task = runner_fds ? 0 : batch->first,
        .attempt = batch->attempt,
        .together = batch->terms.together,
        .env_size = env.count,
    };
    if (slot->known_job != batch->job->serial)
        job_put(slot, batch->job);
    frames_put(frames, GUARDIAN_RUN, &run, sizeof run);
    frames_add(frames, env.at, env.count);
    free(env.at);
    if (runner_fds) {
        memcpy(frames->fds, runner_fds, sizeof frames->fds);
        frames->fd_count = FRAMES_FDS_LIMIT;
    } else if (batch->sizes) {
        frames_add(frames, batch->data, batch->sizes[0]);
    }
    slot->use = runner_fds ? EXEC_SLOT_RUNNER : EXEC_SLOT_COMMAND;
    if (slot->executor->suspended)
        frames_put(frames, GUARDIAN_SUSPEND, NULL, 0);
}
