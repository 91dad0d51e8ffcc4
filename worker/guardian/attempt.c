/* One task or runner in a guardian: admit the job, prepare, spawn, supervise, clear up, answer. */
#include "common/base/clock.h"
#include "common/files/file_path.h"
#include "common/task/runner_protocol.h"
#include "common/task/software_pack.h"
#include "worker/guardian/checkpoint/checkpoint.h"
#include "worker/guardian/entry.h"
#include "worker/guardian/files/scratch.h"
#include "worker/guardian/files/workspace.h"
#include "worker/guardian/member.h"
#include "worker/guardian/sandbox/container.h"
#include "worker/guardian/tunnels/tunnels.h"
#include "worker/host/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_PEAK_SLACK (512 * KIB) /* for the pages touched on the way to exec */

#define TEXT_OF(number) #number
#define NUMBER_TEXT(macro) TEXT_OF(macro)

/* What a task takes from the worker's environment, since it describes this host. */
static const char *const HOST_VARIABLES[] = {"PATH", "CUDA_VISIBLE_DEVICES",
                                             "ROCR_VISIBLE_DEVICES"};
static const char *const OWN_ACCOUNT_VARIABLES[] = {"HOME", "TMPDIR", "XDG_RUNTIME_DIR"};

typedef struct {
    guardian_t *guardian;
    const guardian_run_t *run;
    arena_t arena;
    workspace_t workspace;
    char **own_env;
    task_launch_t launch;
    runner_files_t *files;            /* NULL but for a shipped runner */
    int child_fds[RUNNER_CHANGES_FD]; /* to be its 1, 2 and so on */
    size_t child_fd_count;
    int pipes[2];
    folder_moves_t moves;
    tunnel_request_t tunnel; /* of a live task */
    outcome_t outcome;
    const char *words;
    volatile int error; /* set by the child, which shares this memory until it execs */
    volatile entry_step_t failed_step;
    volatile long own_peak; /* in KiB: the guardian's memory, as charged to the child */
} attempt_t;

static char **variables_inherit(arena_t *arena, char **next, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *value = getenv(names[i]);
        if (value)
            *next++ = arena_format(arena, "%s=%s", names[i], value);
    }
    return next;
}

static void base_env_make(guardian_t *guardian)
{
    guarded_job_t *job = &guardian->job;
    arena_t *arena = &job->arena;
    char **next = job->base_env = arena_alloc(arena, (guardian->env.count + 16) * sizeof *next);

    for (size_t i = 0; i < guardian->env.count; i++)
        *next++ = guardian->env.at[i];
    next = variables_inherit(arena, next, HOST_VARIABLES, COUNT_OF(HOST_VARIABLES));
    if (!job->account.foreign)
        next =
            variables_inherit(arena, next, OWN_ACCOUNT_VARIABLES, COUNT_OF(OWN_ACCOUNT_VARIABLES));
    *next++ = arena_format(arena, "HOME=%s", job->account.home);
    *next++ = arena_format(arena, "USER=%s", job->account.name);
    *next++ = arena_format(arena, "LOGNAME=%s", job->account.name);
    if (job->spec->function)
        *next++ = RUNNER_VARIABLE "=" NUMBER_TEXT(RUNNER_PROTOCOL_VERSION);
    if (job->spec->function && job->spec->shipped)
        *next++ = RUNNER_FILES_VARIABLE "=1";
    *next = NULL;
}

static bool attempt_refuse(attempt_t *self, Pb__Reason reason, const char *words)
{
    self->outcome.reason = reason;
    self->outcome.code = reason == PB__REASON__NOT_STARTED ? 126 : 0;
    self->words = arena_string(&self->arena, words);
    return false;
}

/* A job waits for a worker that has its directory, but it would wait in vain for permission. */
static Pb__Reason directory_reason(int error)
{
    return error == EACCES ? PB__REASON__NOT_STARTED : PB__REASON__NO_DIRECTORY;
}

static bool job_admit(attempt_t *self)
{
    guardian_t *guardian = self->guardian;
    guarded_job_t *job = &guardian->job;
    account_request_t request = {job->owner, guardian->setup.first_private_uid, guardian->scratch,
                                 job->uses_gpus};
    fault_t fault;

    if (job->admitted)
        return true;
    if (!guardian->setup.shared)
        job->account = account_own(&job->arena);
    else if (!account_for_owner(&job->arena, &request, &job->account, &fault))
        return attempt_refuse(self, PB__REASON__NOT_STARTED, fault.text);
    if (!workspace_check(job, &fault))
        return attempt_refuse(self, directory_reason(errno), fault.text);
    base_env_make(guardian);
    job->scratch_key = scratch_key(job);
    job->admitted = true;
    return true;
}

/* The guardian keeps the writing ends open too, so that it is not woken when the task closes them.
 * They are the account's, or it could not open /dev/stderr. */
static bool pipes_open(attempt_t *self)
{
    const account_t *account = &self->guardian->job.account;

    for (int ends[2]; self->run->task > 0 && self->child_fd_count < 2;) {
        if (pipe2(ends, O_CLOEXEC) != 0)
            return false;
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        self->pipes[self->child_fd_count] = ends[0];
        self->child_fds[self->child_fd_count++] = ends[1];
    }
    for (size_t i = 0; account->foreign && i < 2; i++)
        if (fchown(self->child_fds[i], account->uid, account->gid) != 0)
            return false;
    return true;
}

static void pipes_close(attempt_t *self)
{
    while (self->child_fd_count > 0)
        close(self->child_fds[--self->child_fd_count]);
}

static entry_step_t child_exec(attempt_t *self)
{
    entry_step_t step = task_enter(self->guardian, &self->workspace, &self->moves);
    struct rusage usage;

    if (step != STEP_EXEC)
        return step;
    for (size_t i = 0; i < self->child_fd_count; i++)
        if (dup2(self->child_fds[i], (int)i + 1) < 0)
            return STEP_PREPARE;
    if (self->tunnel.open ? !tunnel_request_adopt(&self->tunnel) : setpgid(0, 0) != 0)
        return STEP_PREPARE;
    task_take_signals();
    if (getrusage(RUSAGE_SELF, &usage) == 0)
        self->own_peak = usage.ru_maxrss;
    task_launch_exec(&self->launch);
    return STEP_EXEC;
}

/* posix_spawn cannot change the account, nor search the task's own PATH. */
static __attribute__((noinline)) pid_t child_spawn(attempt_t *self)
{
    char **own_environment = environ;
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t pid = vfork();

    if (pid == 0) {
        self->failed_step = child_exec(self);
        self->error = errno;
        _exit(127);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    environ = own_environment;
    if (pid < 0)
        self->error = errno;
    else if (self->error)
        waitpid(pid, NULL, 0);
    return self->error ? -1 : pid;
}

static void spawn_explain(attempt_t *self)
{
    const char *cause = strerror(self->error);

    if (self->failed_step != STEP_EXEC) /* a folder that it shows may have been removed */
        sandbox_drop(self->guardian);
    if (self->failed_step == STEP_EXEC) {
        attempt_refuse(self, PB__REASON__NOT_STARTED,
                       task_launch_failure_text(&self->arena, &self->launch, self->error));
        self->outcome.code = task_launch_failure_code(self->error);
    } else if (self->failed_step == STEP_DIRECTORY) {
        attempt_refuse(self, directory_reason(self->error),
                       arena_format(&self->arena, "cannot enter '%s' as '%s': %s",
                                    self->workspace.path, self->guardian->job.account.name, cause));
    } else {
        attempt_refuse(self, PB__REASON__NOT_STARTED,
                       arena_format(&self->arena, "the worker cannot start a process: %s%s", cause,
                                    self->error == EAGAIN
                                        ? "; raise its process limit (ulimit -u, or TasksMax=)"
                                        : ""));
    }
}

/* Only while the task runs, and never against what earlier tasks have left. */
static void memory_limit(guardian_t *guardian, bool applies)
{
    uint64_t memory = MIN(guardian->job.assign->needs->memory, INT64_MAX);

    if (!guardian->cgroup || memory == 0)
        return;
    if (applies && cgroup_shed_charges(guardian->cgroup))
        guardian->oom = oom_watch_make(guardian->cgroup);
    cgroup_limit_memory(guardian->cgroup, applies ? memory + GUARDIAN_MEMORY : 0);
}

static void attempt_execute(attempt_t *self, const frame_t *item)
{
    guardian_t *guardian = self->guardian;
    task_request_t request = {
        .spec = guardian->job.spec,
        .job = guardian->job.ids.id,
        .task = self->run->task,
        .attempt = self->run->attempt,
        .item = item->data,
        .item_size = item->size,
        .worker = guardian->worker,
        .directory = self->workspace.path,
        .base_env = guardian->job.base_env,
        .own_env = self->own_env,
        .cpus = guardian->job.assign->needs->cpus,
    };
    member_t member;
    bool is_member = member_find(&member, guardian->job.assign->roster, self->run->task);
    pid_t pid = -1;

    if (is_member)
        member_add_variables(&member, &self->arena, &request);
    self->launch = task_launch_make(&self->arena, &request);

    task_setting_t setting = {self->run->exec_id, &self->workspace, self->launch,
                              .own = self->tunnel.open ? &self->tunnel : NULL};

    if (guardian->software.container)
        container_wrap(guardian, &self->arena, self->workspace.path, &self->launch);
    if (is_member && request.spec->mpi)
        member_wrap_mpi(&member, &self->arena, &self->launch);
    memory_limit(guardian, true);
    self->outcome.ended = (uint64_t)clock_steady();
    oom_watch_begin(&guardian->oom, (int64_t)self->outcome.ended);
    folder_moves_open(&self->moves, self->workspace.scratch ? guardian->kept[0] : NULL);
    if (pipes_open(self))
        pid = child_spawn(self);
    else
        self->error = errno;
    if (self->run->task == 0)
        pipes_close(self);
    if (setting.own)
        tunnel_request_let_go(setting.own);
    folder_moves_listen(&self->moves);
    if (pid > 0)
        supervise(guardian, self->run, pid, self->pipes, self->files, &self->moves, &setting,
                  &self->outcome);
    else
        spawn_explain(self);
    if (setting.own_was_abandoned)
        self->words = "the task was killed, since its input was cut off or its shell was idle";
    folder_moves_close(&self->moves);
    if (is_member)
        member_finish(&member, &guardian->job.account);
    allowance_release(guardian);
    sandbox_finish(guardian);
    if (self->outcome.reason == PB__REASON__HOST_FAULT &&
        guardian->allowance.excess.kind != FAULT_NONE)
        attempt_refuse(self, PB__REASON__HOST_FAULT, guardian->allowance.excess.text);
    guardian->allowance.excess.kind = FAULT_NONE;
    memory_limit(guardian, false);
    if (self->outcome.peak_memory <= (uint64_t)self->own_peak * KIB + OWN_PEAK_SLACK)
        self->outcome.peak_memory = 0; /* the task's own was lower, by an unknown amount */

    fault_t full;
    if (self->outcome.reason == PB__REASON__EXITED && self->workspace.scratch &&
        folder_disk_is_full(guardian->scratch, &full))
        attempt_refuse(self, PB__REASON__HOST_FAULT, full.text);
    checkpoint_end(guardian, self->outcome.reason);
}

/* One that was stopped or never began has none. */
static bool attempt_has_results(const attempt_t *self)
{
    return self->outcome.reason <= PB__REASON__OUT_OF_MEMORY && !self->guardian->orphaned;
}

static bool capture_take(void *capture, const bytes_t *bytes, fault_t *fault)
{
    capture_add(capture, PB__STREAM__FILES, bytes->at, bytes->count);
    return !capture_has_failed(capture) ||
           fault_set(fault, FAULT_FAILED, "the worker cannot keep the result files");
}

/* A batch script's output files stand for its stdout and stderr, which neither a cancel nor
 * --results takes away. */
static void logs_keep(attempt_t *self, result_sink_t *sink, void *context)
{
    const char *logs[] = {self->launch.output, self->launch.error};
    char *paths[COUNT_OF(logs) + 1] = {0}, **next = paths;
    scratch_t *scratch = self->guardian->kept[0];
    fault_t fault;

    for (size_t i = 0; i < COUNT_OF(logs); i++)
        if (logs[i] && *logs[i] != '/')
            next += !!(*next = file_path_resolve(&self->arena, scratch->task_files.manifest.work,
                                                 logs[i]));
    if (!*paths)
        return;
    scratch->logs = arena_copy(&self->arena, paths, sizeof paths);
    if (self->outcome.reason == PB__REASON__CANCELLED && !self->guardian->orphaned &&
        !scratch_collect_only(scratch, paths, sink, context, &fault))
        attempt_refuse(self, workspace_finish_reason(&fault), fault.text);
}

static void attempt_finish(attempt_t *self, result_sink_t *sink, void *context)
{
    fault_t fault;

    if (self->workspace.scratch)
        logs_keep(self, sink, context);
    if (!workspace_finish(&self->workspace, self->guardian, attempt_has_results(self) ? sink : NULL,
                          context, &fault))
        attempt_refuse(self, workspace_finish_reason(&fault), fault.text);
}

static void own_env_add(attempt_t *self, char *entry)
{
    char **end = self->own_env;

    while (*end)
        end++;
    end[0] = entry;
    end[1] = NULL;
}

/* The files that are there at its end are those of the task that it died in. */
static void shipped_runner_work(attempt_t *self, const frame_t *item)
{
    runner_files_t files;
    bool opened = runner_files_open(&files, self->child_fds[RUNNER_RESULTS_FD - 1],
                                    &self->child_fds[RUNNER_FILES_FD - 1]);

    self->child_fd_count = RUNNER_CHANGES_FD;
    self->files = &files;
    if (opened)
        attempt_execute(self, item);
    else
        attempt_refuse(self, PB__REASON__NOT_STARTED,
                       arena_format(&self->arena, "the worker cannot start a runner: %m"));
    if (files.failure == PB__REASON__SUCCEEDED) {
        attempt_finish(self, runner_files_send, &files);
    } else {
        attempt_refuse(self, files.failure, files.fault.text);
        workspace_abandon(&self->workspace, self->guardian);
    }
    self->files = NULL;
    runner_files_close(&files);
}

static void runner_work(attempt_t *self, const frame_t *item)
{
    fault_t fault;
    const char *folder = workspace_make_private(self->guardian, &self->arena, &fault);

    if (!folder) {
        attempt_refuse(self, PB__REASON__NOT_STARTED, fault.text);
        return;
    }
    own_env_add(self, arena_format(&self->arena, RUNNER_FOLDER_VARIABLE "=%s", folder));
    if (self->workspace.scratch)
        shipped_runner_work(self, item);
    else
        attempt_execute(self, item);
    workspace_remove_private(self->guardian, folder);
}

static bool software_prepare(attempt_t *self)
{
    fault_t fault;
    software_verdict_t verdict = SOFTWARE_UNSUITED;

    if (self->guardian->job.spec->live && self->guardian->setup.no_tunnels)
        fault_record(&fault, FAULT_FAILED, "its settings allow no shell and no --stdin");
    else
        verdict = job_software_prepare(self->guardian, &fault);
    if (verdict == SOFTWARE_FAILED)
        return attempt_refuse(self, workspace_prepare_reason(self->guardian), fault.text);
    if (verdict == SOFTWARE_UNSUITED) {
        attempt_refuse(self, PB__REASON__NO_DIRECTORY, fault.text);
        self->outcome.code = SOFTWARE_LACKING_CODE;
    }
    return verdict == SOFTWARE_READY;
}

static bool tunnel_await(attempt_t *self)
{
    fault_t fault;

    if (!tunnels_await_own(self->guardian, &self->tunnel, &fault))
        return attempt_refuse(self,
                              self->guardian->preparation.stopped ? PB__REASON__CANCELLED
                                                                  : PB__REASON__NOT_STARTED,
                              fault.text);
    if (*self->tunnel.open->terminal)
        own_env_add(self, arena_format(&self->arena, "TERM=%s", self->tunnel.open->terminal));
    return true;
}

static void attempt_work(attempt_t *self, const frame_t *item)
{
    guardian_t *guardian = self->guardian;
    task_name_t task = {guardian->job.spec, self->run->task, item->data, item->size};
    fault_t fault;

    guardian->preparation = (preparation_t){.exec_id = self->run->exec_id, .task = self->run->task};
    if (!software_prepare(self))
        return;
    if (!workspace_prepare(&self->workspace, guardian, &task, &self->arena, &fault)) {
        attempt_refuse(self, workspace_prepare_reason(guardian), fault.text);
    } else if (!sandbox_prepare(guardian, self->workspace.overlay, self->run->together, &fault)) {
        attempt_refuse(self, PB__REASON__NOT_STARTED, fault.text);
        workspace_abandon(&self->workspace, guardian);
    } else if (self->run->task == 0) {
        runner_work(self, item);
    } else if (guardian->job.spec->live && !tunnel_await(self)) {
        workspace_abandon(&self->workspace, guardian);
    } else if (!checkpoint_begin(guardian, &task, &fault)) {
        attempt_refuse(self, workspace_prepare_reason(guardian), fault.text);
        sandbox_finish(guardian);
        workspace_abandon(&self->workspace, guardian);
    } else {
        attempt_execute(self, item);
        attempt_finish(self, capture_take, &guardian->capture);
    }
}

static void attempt_answer(attempt_t *self)
{
    frames_t *frames = &self->guardian->frames;
    const outcome_t *outcome = &self->outcome;
    guardian_ended_t ended = {.ended = outcome->ended,
                              .duration = outcome->duration,
                              .cpu_time = outcome->cpu_time,
                              .peak_memory = outcome->peak_memory,
                              .reason = outcome->reason,
                              .code = outcome->code};

    for (size_t s = 0; s < STREAM_COUNT; s++) {
        ended.sizes[s] = outcome->streams[s].size;
        ended.stored |= (uint64_t)!outcome->streams[s].data << s;
        if (ended.sizes[s] && !outcome->streams[s].data)
            ended.digests[s] = outcome->digests[s];
    }
    frames_put(frames, GUARDIAN_ENDED, &ended, sizeof ended);
    for (size_t s = 0; s < STREAM_COUNT; s++)
        if (outcome->streams[s].data)
            frames_add(frames, outcome->streams[s].data, outcome->streams[s].size);
    self->guardian->orphaned = !frames_flush(frames);
}

/* Leaves the item, and room for one more variable. */
static void own_env_take(attempt_t *self, frame_t *rest)
{
    size_t size = self->run->env_size;
    char *texts = arena_alloc(&self->arena, size);
    char **next = self->own_env = arena_alloc(&self->arena, (size / 2 + 2) * sizeof *next);

    frame_take(rest, texts, size);
    for (char *text = texts; text < texts + size; text += strlen(text) + 1)
        *next++ = text;
    *next = NULL;
}

void attempt_run(guardian_t *guardian, const guardian_run_t *run, frame_t *rest)
{
    attempt_t self = {.guardian = guardian, .run = run, .pipes = {-1, -1}};
    frames_t *frames = &guardian->frames;

    if (run->task == 0) {
        memcpy(self.child_fds, frames->fds, sizeof frames->fds);
        self.child_fd_count = frames->fd_count;
        frames->fd_count = 0;
    }
    self.outcome.ended = (uint64_t)clock_steady();
    capture_begin(&guardian->capture, run->exec_id, (int64_t)self.outcome.ended);

    own_env_take(&self, rest);
    if (job_admit(&self))
        attempt_work(&self, rest);
    tunnels_end_own(&self.tunnel, &self.outcome, self.words);
    if (!guardian->orphaned) {
        capture_finish(&guardian->capture, &self.outcome, self.words);
        attempt_answer(&self);
    }
    pipes_close(&self);
    for (size_t i = 0; i < 2 && self.pipes[i] >= 0; i++)
        close(self.pipes[i]);
    arena_clear(&self.arena);
}
