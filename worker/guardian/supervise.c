/* A guardian while its task runs. It keeps the time limit and the grace period itself, so both
 * hold even when workerd is frozen. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/process_tree.h"
#include "worker/guardian/checkpoint/checkpoint.h"
#include "worker/guardian/tunnels/tunnels.h"
#include "worker/host/cgroup.h"

#include <linux/sockios.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEVER INT64_MAX

/* For a scheduler that signals the processes of an allocation one by one to reach the guardian. */
#define SHUTDOWN_WAIT (200 * MILLISECOND)
#define SMALL_READ 4096
#define KILL_INTERVAL (20 * MILLISECOND)
#define KILLS_BEFORE_CGROUP 500

enum {
    WATCH_STDOUT = PB__STREAM__STDOUT,
    WATCH_STDERR = PB__STREAM__STDERR,
    WATCH_SIGNALS,
    WATCH_RUNNER, /* before workerd, so that what workerd sent earlier is never missed */
    WATCH_WORKERD,
    WATCH_MOVES,
    WATCH_TUNNEL,
    WATCH_COUNT,
};

typedef struct {
    guardian_t *guardian;
    const guardian_run_t *run;
    runner_files_t *files;
    const folder_moves_t *moves;
    task_setting_t *setting;
    struct pollfd watched[WATCH_COUNT];
    pid_t pid; /* 0 once it has ended */
    int status;
    bool tree_gone, is_shutdown;
    Pb__Reason stopped_for; /* SUCCEEDED unless the guardian is ending it */
    struct {
        Pb__Reason reason; /* SUCCEEDED unless a stop waits for the checkpoint to be whole */
        int64_t grace, until;
    } postponed;
    int64_t now, ended, time_limit, kill_at, suspended_at;
    uint64_t cpu_time, peak_memory;
    unsigned kills;
} supervision_t;

static void task_signal(supervision_t *self, Pb__Reason reason, int64_t grace)
{
    self->postponed.reason = PB__REASON__SUCCEEDED;
    if (self->pid && self->stopped_for == PB__REASON__SUCCEEDED) {
        self->stopped_for = reason;
        if (grace > 0)
            process_tree_signal(SIGTERM, NULL, NULL);
    }
    self->time_limit = NEVER;
    self->suspended_at = 0;
    self->kill_at = MIN(self->kill_at, self->now + grace);
}

static void task_suspend(supervision_t *self)
{
    if (self->suspended_at || self->kill_at != NEVER ||
        self->postponed.reason != PB__REASON__SUCCEEDED)
        return;
    self->suspended_at = self->now;
    process_tree_signal(SIGSTOP, NULL, NULL);
}

static void task_resume(supervision_t *self)
{
    if (!self->suspended_at)
        return;
    if (self->time_limit != NEVER)
        self->time_limit += self->now - self->suspended_at;
    self->suspended_at = 0;
    process_tree_signal(SIGCONT, NULL, NULL);
}

/* A program that SIGTERM ends at once would leave a checkpoint that it is writing half done. */
static void task_stop(supervision_t *self, Pb__Reason reason, int64_t grace)
{
    checkpoint_t *checkpoint = self->guardian->checkpoint;

    if (!checkpoint || !self->pid || grace == 0 || self->stopped_for != PB__REASON__SUCCEEDED) {
        task_signal(self, reason, grace);
    } else if (self->postponed.reason == PB__REASON__SUCCEEDED) {
        task_resume(self);
        checkpoint_hurry(checkpoint, grace);
        self->postponed.reason = reason;
        self->postponed.grace = grace;
        self->postponed.until = self->now + grace;
        self->time_limit = NEVER;
    }
}

/* Returns when next to look. */
static int64_t checkpoint_keep(supervision_t *self)
{
    checkpoint_t *checkpoint = self->guardian->checkpoint;
    int64_t stop_at = self->pid ? checkpoint_stop_time(checkpoint, self->run->grace) : NEVER;

    if (self->now >= stop_at)
        task_stop(self, PB__REASON__CANCELLED, self->run->grace);

    int64_t look_at = checkpoint_tick(checkpoint, self->now, self->suspended_at != 0);

    if (self->postponed.reason == PB__REASON__SUCCEEDED)
        return MIN(look_at, stop_at);

    bool secure = checkpoint_secure(checkpoint);

    self->now = clock_steady();
    if (!secure && self->now < self->postponed.until)
        return MIN(look_at, self->postponed.until);
    if (!secure)
        checkpoint_distrust(checkpoint);
    task_signal(self, self->postponed.reason, self->postponed.grace);
    return look_at;
}

/* A shell reports its child's death as 128 plus the signal. 0 if it ended by itself. */
static int status_signal(int status)
{
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;

    return signal > 0 && signal < NSIG ? signal : 0;
}

/* The task has ended before its signal. It may just have finished its work. */
static void postponed_end(supervision_t *self)
{
    Pb__Reason reason = self->postponed.reason;

    self->postponed.reason = PB__REASON__SUCCEEDED;
    if (self->status == 0 && reason == PB__REASON__CANCELLED && !self->is_shutdown)
        return;
    self->stopped_for = reason;
    self->kill_at = self->now + self->postponed.grace;
}

static void children_reap(supervision_t *self)
{
    int status;
    pid_t child;

    for (struct rusage usage; (child = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
        self->cpu_time += (uint64_t)clock_cpu_used(&usage);
        self->peak_memory = MAX(self->peak_memory, (uint64_t)usage.ru_maxrss * KIB);

        bool signalled = self->stopped_for != PB__REASON__SUCCEEDED;

        if (status_signal(status) &&
            (signalled ? status_signal(status) != SIGTERM : child == self->pid))
            checkpoint_distrust(self->guardian->checkpoint);
        if (child != self->pid)
            continue;
        self->pid = 0;
        self->status = status;
        self->ended = self->now;
        self->time_limit = NEVER;
        if (self->postponed.reason != PB__REASON__SUCCEEDED)
            postponed_end(self);
        if (self->stopped_for == PB__REASON__SUCCEEDED)
            self->kill_at = self->now + LEFTOVER_WAIT;
    }
    self->tree_gone = child < 0;
}

/* At shutdown every process gets SIGTERM at once, and the task's death is not its own failure. */
static void on_signals(supervision_t *self)
{
    struct signalfd_siginfo signals[4];
    ssize_t size = read(self->guardian->signals, signals, sizeof signals);

    for (ssize_t i = 0; i < size / (ssize_t)sizeof *signals; i++) {
        if (signals[i].ssi_signo != SIGTERM)
            continue;
        self->is_shutdown = true;
        task_stop(self, PB__REASON__CANCELLED, self->run->grace);
    }
    children_reap(self);
}

/* Even if its task has ended, what is queued may be unwanted too, and workerd will know. */
static void on_stop(supervision_t *self, const guardian_stop_t *stop)
{
    guardian_skip_queue(self->guardian);
    if (stop->exec_id != self->run->exec_id)
        return;
    if (stop->grace == 0)
        checkpoint_abandon(self->guardian->checkpoint);
    task_stop(self, stop->timed_out ? PB__REASON__TIMED_OUT : PB__REASON__CANCELLED, stop->grace);
}

/* A runner in a scratch folder asks for each task's files, and its checkpoint begins then. */
static void on_resumes(supervision_t *self, frame_t *frame)
{
    guardian_t *guardian = self->guardian;
    fault_t fault;

    guardian_keep_order(guardian, frame);
    if (!self->files &&
        !checkpoint_begin(
            guardian, &(task_name_t){guardian->job.spec, .task = guardian->resumes.task}, &fault))
        log_fault("%s", fault.text);
}

static void orders_obey(supervision_t *self)
{
    frame_t frame;
    guardian_stop_t stop;
    guardian_stored_t stored;

    while (frames_next(&self->guardian->frames, &frame)) {
        if (frame.kind == GUARDIAN_STOP && frame_take(&frame, &stop, sizeof stop))
            on_stop(self, &stop);
        else if (frame.kind == GUARDIAN_RESUMES)
            on_resumes(self, &frame);
        else if (frame.kind == GUARDIAN_STORED && frame_take(&frame, &stored, sizeof stored))
            checkpoint_on_stored(self->guardian->checkpoint, &stored);
        else if (frame.kind == GUARDIAN_SUSPEND)
            task_suspend(self);
        else if (frame.kind == GUARDIAN_RESUME)
            task_resume(self);
        else
            guardian_keep_order(self->guardian, &frame);
    }
    if (!self->suspended_at && self->pid)
        tunnels_serve(self->guardian, self->setting);
}

static void on_own_tunnel(supervision_t *self)
{
    tunnel_news_t news = tunnel_request_hear(self->setting->own);

    if (news != TUNNEL_IS_OPEN)
        self->watched[WATCH_TUNNEL].fd = -1;
    if (news == TUNNEL_IS_ABANDONED && self->pid && self->stopped_for == PB__REASON__SUCCEEDED) {
        self->setting->own_was_abandoned = true;
        task_stop(self, PB__REASON__CRASHED, 0);
    }
}

static void on_workerd(supervision_t *self)
{
    if (frames_fill(&self->guardian->frames) != FRAMES_ENDED) {
        orders_obey(self);
        return;
    }
    self->guardian->orphaned = true;
    self->watched[WATCH_WORKERD].fd = -1;
    checkpoint_abandon(self->guardian->checkpoint);
    task_stop(self, PB__REASON__CANCELLED, 0);
}

/* Putting files in place takes workerd's orders meanwhile, and may end while it is suspended. */
static void preparation_follow(supervision_t *self)
{
    (self->guardian->preparation.suspended ? task_suspend : task_resume)(self);
    orders_obey(self);
}

static void on_runner(supervision_t *self)
{
    self->guardian->preparation.suspended = self->suspended_at != 0;
    if (!runner_files_serve(self->files, self->guardian, self->pid))
        self->watched[WATCH_RUNNER].fd = -1;
    self->now = clock_steady();
    if (self->files->failure != PB__REASON__SUCCEEDED)
        task_stop(self, self->files->failure, 0);
    preparation_follow(self);
}

/* Left unsaid while workerd is far behind, since a write that blocked would stop the clocks. */
static void announce(void *context, Pb__Stream stream, uint64_t size, digest_t digest)
{
    frames_t *frames = context;
    guardian_grew_t grew = {stream, size, digest};
    int unread = 0;

    if (ioctl(frames->fd, SIOCOUTQ, &unread) != 0 || unread > (int)(32 * KIB))
        return;
    frames_put(frames, GUARDIAN_GREW, &grew, sizeof grew);
    frames_flush(frames);
}

static void tree_kill(supervision_t *self)
{
    checkpoint_distrust(self->guardian->checkpoint);
    process_tree_signal(SIGKILL, NULL, NULL);
    self->kill_at = self->now + KILL_INTERVAL;
    /* This ends the guardian too, so it is for a tree that forks faster than it can be killed. */
    if (++self->kills == KILLS_BEFORE_CGROUP && self->guardian->cgroup)
        cgroup_kill(self->guardian->cgroup);
}

static int64_t skip_time(const guardian_t *guardian)
{
    return guardian->queue.count > 0 ? guardian->queue.at[0].run.start_by : NEVER;
}

static void allowance_keep(supervision_t *self)
{
    Pb__Reason excess = allowance_look(self->guardian, self->now);

    if (excess != PB__REASON__SUCCEEDED)
        task_stop(self, excess, 0);
}

/* Returns when next to look. */
static int64_t deadlines_keep(supervision_t *self)
{
    guardian_t *guardian = self->guardian;

    if (!self->suspended_at && self->now >= self->time_limit)
        task_stop(self, PB__REASON__TIMED_OUT, self->run->grace);
    if (self->kills == 0 && capture_has_failed(&guardian->capture))
        task_stop(self, PB__REASON__HOST_FAULT, 0);
    if (self->now >= guardian->allowance.look_at)
        allowance_keep(self);

    int64_t look_at = guardian->job.spec->n_checkpoint ? checkpoint_keep(self) : NEVER;

    if (self->now >= self->kill_at)
        tree_kill(self);

    if (self->now >= skip_time(guardian))
        guardian_skip_queue(guardian);

    int64_t announce_at =
        capture_announce(&guardian->capture, self->now, announce, &guardian->frames);
    int64_t sample_at = oom_watch_tick(&guardian->oom, self->now);
    int64_t time_limit = self->suspended_at ? NEVER : self->time_limit;
    int64_t limits = MIN(time_limit, MIN(self->kill_at, skip_time(guardian)));
    limits = MIN(limits, look_at);
    return MIN(MIN(announce_at, sample_at), MIN(limits, guardian->allowance.look_at));
}

/* An unbuffered program writes word by word, and waking the guardian for each would slow it down.
 */
static void output_read(supervision_t *self, Pb__Stream stream)
{
    capture_t *capture = &self->guardian->capture;

    if (capture_read(capture, stream, self->watched[stream].fd) < SMALL_READ &&
        capture->streams[stream].size > INLINE_LIMIT)
        self->watched[stream].events = 0;
}

static void events_await(supervision_t *self, int64_t until)
{
    bool gathers = !self->watched[WATCH_STDOUT].events || !self->watched[WATCH_STDERR].events;
    int64_t longest = deleter_step(&self->guardian->deleter) ? 0 : gathers ? MILLISECOND : HOUR;
    int64_t wait = MIN(MAX(until - self->now, 0), longest);
    int ready = poll(self->watched, WATCH_COUNT, (int)howmany(wait, MILLISECOND));

    self->watched[WATCH_STDOUT].events = self->watched[WATCH_STDERR].events = POLLIN;
    self->now = clock_steady();
    if (ready <= 0)
        return;
    if (self->watched[WATCH_SIGNALS].revents)
        on_signals(self);
    for (Pb__Stream s = PB__STREAM__STDOUT; s <= PB__STREAM__STDERR; s++)
        if (self->watched[s].revents)
            output_read(self, s);
    if (self->watched[WATCH_WORKERD].revents)
        on_workerd(self);
    if (self->watched[WATCH_RUNNER].revents)
        on_runner(self);
    if (self->watched[WATCH_TUNNEL].revents)
        on_own_tunnel(self);
    if (self->watched[WATCH_MOVES].revents & POLLIN)
        folder_moves_serve(self->moves);
    else if (self->watched[WATCH_MOVES].revents)
        self->watched[WATCH_MOVES].fd = -1;
}

/* The task may have had a shutdown's SIGTERM before the guardian did. */
static void shutdown_await(supervision_t *self)
{
    int64_t until = self->ended + SHUTDOWN_WAIT;

    if (self->stopped_for != PB__REASON__SUCCEEDED || status_signal(self->status) != SIGTERM)
        return;
    for (int64_t wait; !self->is_shutdown && (wait = until - clock_steady()) > 0;)
        if (poll(&self->watched[WATCH_SIGNALS], 1, (int)howmany(wait, MILLISECOND)) > 0)
            on_signals(self);
    if (self->is_shutdown)
        self->stopped_for = PB__REASON__CANCELLED;
}

static void outcome_judge(const supervision_t *self, outcome_t *outcome)
{
    bool signalled = WIFSIGNALED(self->status);

    outcome->code = (uint32_t)(signalled ? WTERMSIG(self->status) : WEXITSTATUS(self->status));
    outcome->reason = signalled       ? PB__REASON__CRASHED
                      : outcome->code ? PB__REASON__EXITED
                                      : PB__REASON__SUCCEEDED;
    /* A shell reports its child's death as 128 plus the signal. */
    bool by_sigkill = outcome->code == (signalled ? SIGKILL : 128 + SIGKILL);

    if (self->stopped_for != PB__REASON__SUCCEEDED)
        outcome->reason = self->stopped_for;
    else if (outcome->code && oom_watch_blames(&self->guardian->oom, by_sigkill, self->now))
        outcome->reason = PB__REASON__OUT_OF_MEMORY;
    if (outcome->reason != PB__REASON__CRASHED && outcome->reason != PB__REASON__EXITED)
        outcome->code = 0;
}

void supervise(guardian_t *guardian, const guardian_run_t *run, pid_t pid, const int pipes[2],
               runner_files_t *files, const folder_moves_t *moves, task_setting_t *setting,
               outcome_t *outcome)
{
    int64_t started = (int64_t)outcome->ended;
    supervision_t self = {
        .guardian = guardian,
        .run = run,
        .files = files,
        .moves = moves,
        .setting = setting,
        .watched = {{.fd = pipes[0], .events = POLLIN},
                    {.fd = pipes[1], .events = POLLIN},
                    {.fd = guardian->signals, .events = POLLIN},
                    {.fd = files ? files->runner.fd : -1, .events = POLLIN},
                    {.fd = guardian->frames.fd, .events = POLLIN},
                    {.fd = moves->listener, .events = POLLIN},
                    {.fd = setting->own ? setting->own->frames.fd : -1, .events = POLLIN}},
        .pid = pid,
        .now = clock_steady(),
        .time_limit = run->timeout ? started + run->timeout : NEVER,
        .kill_at = NEVER,
    };

    preparation_follow(&self);
    while (!self.tree_gone)
        events_await(&self, deadlines_keep(&self));
    for (Pb__Stream s = PB__STREAM__STDOUT; s <= PB__STREAM__STDERR && pipes[s] >= 0; s++)
        capture_drain(&guardian->capture, s, pipes[s]);
    outcome->ended = (uint64_t)self.ended;
    outcome->duration = (uint64_t)(self.ended - started);
    outcome->cpu_time = self.cpu_time;
    outcome->peak_memory = self.peak_memory;
    shutdown_await(&self);
    outcome_judge(&self, outcome);
}
