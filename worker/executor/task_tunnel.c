#include "worker/executor/task_tunnel.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/log.h"
#include "common/base/process_tree.h"
#include "worker/executor/runner.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define LOOK_INTERVAL (250 * MILLISECOND)
#define ASK_PAUSE MILLISECOND
#define READS_A_TURN 16
#define BUSY_SHARE 50 /* a shell whose programs use over a fiftieth of a core is not idle */
#define TASK_HAS_ENDED "the task has ended"

static exec_slot_t *slot_find(executor_t *executor, uint64_t database, const Pb__Tunnel *opening,
                              uint64_t *exec_id)
{
    for (size_t i = 0; i < executor->slots.count; i++) {
        exec_slot_t *slot = executor->slots.at[i];
        upload_source_t task = slot->sent.count ? slot->sent.at[0] : (upload_source_t){0};

        if (slot->use == EXEC_SLOT_RUNNER)
            task = runner_current_task(slot->runner);
        *exec_id = task.exec_id;
        if (task.database == database && task.job == opening->job && task.task == opening->task &&
            task.attempt == opening->attempt)
            return slot;
    }
    return NULL;
}

static bool is_kind(const task_tunnel_t *self, Pb__TunnelOpen__Kind kind)
{
    return self->opening->open->kind == kind;
}

static bool has_terminal(const task_tunnel_t *self)
{
    return *self->opening->open->terminal;
}

/* What its descriptors still hold is sent before the end. */
static void finish(task_tunnel_t *self, uint32_t status, const char *words)
{
    if (self->is_over)
        return;
    self->is_over = true;
    self->status = status;
    self->words = words && *words ? arena_string(&self->arena, words) : NULL;
}

static void finish_with_task(task_tunnel_t *self)
{
    bool was_cut_short = !self->tunnel.header.ready ||
                         is_kind(self, PB__TUNNEL_OPEN__KIND__COMMAND) ||
                         is_kind(self, PB__TUNNEL_OPEN__KIND__TASK);

    finish(self, was_cut_short, was_cut_short ? TASK_HAS_ENDED : NULL);
}

static void guardian_close(task_tunnel_t *self)
{
    loop_watch(self->executor->loop, &self->guardian_watch, -1, 0);
    frames_close(&self->guardian);
}

static void descriptor_close(task_tunnel_t *self, int *fd, watch_t *watch)
{
    loop_watch(self->executor->loop, watch, -1, 0);
    fs_close_quietly(*fd);
    *fd = -1;
}

static void descriptors_close(task_tunnel_t *self)
{
    guardian_close(self);
    descriptor_close(self, &self->tunnel.sinks[0], &self->sink_watch);
    for (int i = 0; i < TUNNEL_STREAMS; i++)
        descriptor_close(self, &self->tunnel.sources[i], &self->source_watches[i]);
}

/* The descriptor must not be mixed up with others that are on their way to the guardian. */
static void guardian_ask(task_tunnel_t *self, exec_slot_t *slot, uint64_t exec_id)
{
    guardian_tunnel_t asked = {exec_id, self->opening->rows, self->opening->columns};
    bytes_t open = {0};
    int ends[2];

    if (frames_has_unsent(&slot->frames))
        return;
    self->is_asked = true;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        finish(self, EXIT_FAILURE, arena_format(&self->arena, "the worker cannot open it: %m"));
        return;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    wire_encode(self->opening->open, &open);
    self->guardian = (frames_t){.fd = ends[0], .receives_fds = true};
    frames_put(&self->guardian, TUNNEL_REQUEST, &asked, sizeof asked);
    frames_add(&self->guardian, open.at, open.count);
    frames_flush(&self->guardian);
    free(open.at);
    slot->frames.fds[slot->frames.fd_count++] = ends[1];
    guardian_link_send(slot, GUARDIAN_TUNNEL, NULL, 0);
    loop_watch(self->executor->loop, &self->guardian_watch, ends[0], EPOLLIN);
}

/* Pipes come as stdin, stdout and stderr. A terminal or socket is one descriptor for both ways. */
static void on_ready(task_tunnel_t *self)
{
    tunnel_t *tunnel = &self->tunnel;
    frames_t *frames = &self->guardian;

    for (size_t i = 0; i < frames->fd_count; i++) {
        fcntl(frames->fds[i], F_SETFL, O_NONBLOCK);
        *(i == 0 ? &tunnel->sinks[0] : &tunnel->sources[i - 1]) = frames->fds[i];
    }
    if (has_terminal(self) || is_kind(self, PB__TUNNEL_OPEN__KIND__PORT))
        tunnel->sources[0] = fcntl(tunnel->sinks[0], F_DUPFD_CLOEXEC, 0);
    frames->fd_count = 0;
    tunnel->holds_pieces = false;
    tunnel->header.ready = true;
    tunnel->speak_at = 0;
    self->active_at = self->sampled_at = clock_steady();
}

static void guardian_hear(task_tunnel_t *self)
{
    frames_fill_t filled = frames_fill(&self->guardian);
    uint32_t status;
    frame_t frame;

    while (frames_next(&self->guardian, &frame)) {
        if (frame.kind == TUNNEL_READY)
            on_ready(self);
        else if (frame_take(&frame, &status, sizeof status))
            finish(self, status, (const char *)frame.data);
    }
    if (filled != FRAMES_ENDED)
        return;
    guardian_close(self);
    if (!self->tunnel.header.ready || !(is_kind(self, PB__TUNNEL_OPEN__KIND__PORT) ||
                                        is_kind(self, PB__TUNNEL_OPEN__KIND__WATCH)))
        finish_with_task(self);
}

static void idleness_watch(task_tunnel_t *self, const exec_slot_t *slot, int64_t now)
{
    int64_t limit = self->executor->settings->shell_idle;

    if (!limit || now - self->sampled_at < MIN(limit / 4, MINUTE))
        return;

    int64_t cpu_time = process_tree_cpu_time(slot->guardian);

    if (cpu_time - self->cpu_time > (now - self->sampled_at) / BUSY_SHARE ||
        self->executor->suspended)
        self->active_at = now;
    self->cpu_time = cpu_time;
    self->sampled_at = now;
    if (now - self->active_at >= limit)
        finish(self, EXIT_FAILURE, "the shell was idle for too long, so the worker has ended it");
}

/* A runner outlives its tasks, and a connection has no process, so nothing else would tell. */
static void task_look(task_tunnel_t *self, int64_t now)
{
    uint64_t exec_id;
    exec_slot_t *slot = slot_find(self->executor, self->database, self->opening, &exec_id);

    if (!slot && self->guardian.fd >= 0)
        guardian_hear(self);
    if (!slot)
        finish_with_task(self);
    else if (!self->is_asked && link_state(connection_link(self->connection)) == LINK_UP)
        guardian_ask(self, slot, exec_id);
    else if (self->tunnel.header.ready && has_terminal(self) &&
             is_kind(self, PB__TUNNEL_OPEN__KIND__TASK))
        idleness_watch(self, slot, now);
    self->look_at = now + (self->is_asked ? LOOK_INTERVAL : ASK_PAUSE);
}

static void input_write(task_tunnel_t *self)
{
    tunnel_t *tunnel = &self->tunnel;
    int blocked = tunnel_write(tunnel);

    loop_watch(self->executor->loop, &self->sink_watch, blocked, blocked < 0 ? 0 : EPOLLOUT);
    if (!tunnel->sink_ended[0] || tunnel->sinks[0] < 0)
        return;
    shutdown(tunnel->sinks[0], SHUT_WR);
    descriptor_close(self, &tunnel->sinks[0], &self->sink_watch);
    if (self->guardian.fd >= 0 && !has_terminal(self)) {
        frames_put(&self->guardian, TUNNEL_INPUT_ENDED, NULL, 0);
        frames_flush(&self->guardian);
    }
}

/* Whether it has read all that there is for now. */
static bool output_read(task_tunnel_t *self)
{
    tunnel_t *tunnel = &self->tunnel;
    bool is_drained = true;

    for (int i = 0; i < TUNNEL_STREAMS; i++) {
        bool has_more = true;

        for (int reads = 0; has_more && reads < READS_A_TURN && tunnel_wants_input(tunnel, i);
             reads++)
            has_more = tunnel_read(tunnel, i);
        is_drained &= !has_more || tunnel->sources[i] < 0 || tunnel->source_ended[i];
        loop_watch(self->executor->loop, &self->source_watches[i], tunnel->sources[i],
                   tunnel_wants_input(tunnel, i) ? EPOLLIN : 0);
    }
    return is_drained;
}

static void port_watch(task_tunnel_t *self)
{
    const tunnel_t *tunnel = &self->tunnel;

    if (tunnel->source_error || tunnel->sink_error)
        finish(self, EXIT_FAILURE, NULL);
    else if (tunnel->source_ended[0] && tunnel->sink_ended[0])
        finish(self, EXIT_SUCCESS, NULL);
}

static bool message_send(void *connection, Pb__Message *message)
{
    return connection_send(connection, message);
}

static void advance(void *context)
{
    task_tunnel_t *self = context;
    int64_t now = clock_steady();
    uint64_t traffic = self->tunnel.made + self->tunnel.header.written;

    if (!self->is_over && now >= self->look_at)
        task_look(self, now);
    input_write(self);

    bool is_drained = output_read(self);

    if (traffic != self->tunnel.made + self->tunnel.header.written)
        self->active_at = now;
    if (is_kind(self, PB__TUNNEL_OPEN__KIND__PORT))
        port_watch(self);
    if (self->is_over && is_drained && !self->is_ended) {
        self->is_ended = true;
        tunnel_add_exit(&self->tunnel, self->status, self->words);
        descriptors_close(self);
    }

    int64_t next = tunnel_send(&self->tunnel, message_send, self->connection);

    loop_alarm(self->executor->loop, &self->alarm, self->is_over ? next : MIN(next, self->look_at));
}

static void on_guardian(void *context)
{
    guardian_hear(context);
    advance(context);
}

static const char *opening_fault(const executor_t *executor, const Pb__TunnelOpen *open)
{
    if (executor->settings->no_tunnels)
        return "the task's worker allows no shells, commands or ports: its settings have "
               "no_tunnels";
    if (pb__tunnel_open__get_packed_size(open) > TUNNEL_COMMAND_LIMIT)
        return "the command is too long: put it in a script";
    if (open->kind == PB__TUNNEL_OPEN__KIND__COMMAND && open->n_argv == 0)
        return "the command is empty";
    return open->port > UINT16_MAX ? "there is no such port" : NULL;
}

task_tunnel_t *task_tunnel_new(executor_t *executor, connection_t *connection,
                               const Pb__Message *opening)
{
    const Pb__Tunnel *asked = opening->tunnel;
    uint64_t exec_id;

    /* The guardian refuses such a task, so its client is to go on asking until another worker has
     * it. */
    bool moves_on =
        executor->settings->no_tunnels && asked->open->kind == PB__TUNNEL_OPEN__KIND__TASK;

    if (moves_on || !slot_find(executor, opening->database, asked, &exec_id))
        return NULL;

    task_tunnel_t *self = mem_zeroed(sizeof *self);
    watch_t watch = {.handler = advance, .context = self};
    const char *fault = opening_fault(executor, asked->open);

    *self = (task_tunnel_t){.executor = executor,
                            .connection = connection,
                            .database = opening->database,
                            .guardian.fd = -1,
                            .guardian_watch = {.handler = on_guardian, .context = self},
                            .source_watches = {watch, watch},
                            .sink_watch = watch,
                            .alarm = {.handler = advance, .context = self}};
    self->opening = wire_copy(&self->arena, asked);
    tunnel_init(&self->tunnel, asked->id,
                has_terminal(self) ? TUNNEL_TERMINAL_WINDOW : TUNNEL_WINDOW);
    self->tunnel.holds_pieces = true;
    if (fault)
        finish(self, EXIT_FAILURE, fault);
    else
        log_info("%s %s task %u of job %" PRIu64, asked->open->user,
                 tunnel_purpose(&self->arena, asked->open), asked->task, asked->job);
    return self;
}

void task_tunnel_destroy(task_tunnel_t **self_at)
{
    task_tunnel_t *self = *self_at;

    descriptors_close(self);
    loop_alarm(self->executor->loop, &self->alarm, ALARM_OFF);
    tunnel_free(&self->tunnel);
    arena_clear(&self->arena);
    free(self);
    *self_at = NULL;
}

void task_tunnel_on_message(task_tunnel_t *self, const Pb__Tunnel *message)
{
    struct winsize size = {.ws_row = (uint16_t)message->rows, .ws_col = (uint16_t)message->columns};

    /* The kernel signals the programs only if the size has changed. */
    if (has_terminal(self) && self->tunnel.sources[0] >= 0)
        ioctl(self->tunnel.sources[0], TIOCSWINSZ, &size);
    tunnel_on_message(&self->tunnel, message);
    advance(self);
}
