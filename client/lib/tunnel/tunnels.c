/* The loop that serves a client's tunnel to a task, and with it any forwarded connections. */
#include "client/lib/connection/channel.h"
#include "client/lib/tunnel/client_end.h"
#include "common/base/clock.h"
#include "common/base/fs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define TICK (50 * MILLISECOND)
#define CLOSE_WAIT (5 * SECOND)
#define WAIT_NOTICE (2 * SECOND)

enum {
    WATCH_LINK,
    WATCH_LISTENER,
    WATCH_ENDS, /* a source and a sink for each */
};

typedef struct {
    jm_t *jm;
    const jm_tunnel_t *to;
    link_t *link;
    VECTOR(client_end_t *) ends; /* the first is the call's own, and the rest are connections */
    VECTOR(struct pollfd) watched;
    int listener;
    uint16_t port;
    unsigned generation;
    int64_t started_at, tick_at, up_at;
    bool is_ready, said_waiting;
} tunnels_t;

static bool message_send(void *context, Pb__Message *message)
{
    tunnels_t *self = context;

    message->database = self->jm->database;
    return link_send(self->link, message);
}

static bool messages_take(tunnels_t *self)
{
    arena_t arena = {0};
    bool any = false;

    for (Pb__Message *message; (message = link_receive(self->link, &arena)); arena_clear(&arena)) {
        any = true;
        for (size_t i = 0; i < self->ends.count; i++)
            if (self->ends.at[i]->tunnel.header.id == message->request)
                client_end_on_message(self->ends.at[i], message);
    }
    arena_clear(&arena);
    return any;
}

static void connection_accept(tunnels_t *self)
{
    Pb__TunnelOpen open = PB__TUNNEL_OPEN__INIT;
    int fd = accept4(self->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC), on = 1;

    if (fd < 0)
        return;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    open.kind = PB__TUNNEL_OPEN__KIND__PORT;
    open.port = self->port;

    client_end_t *end = client_end_new(self->to, &open);

    end->tunnel.sources[0] = end->tunnel.sinks[0] = fd;
    VECTOR_PUSH(self->ends, end);
}

/* One that was cut short is reset, so that its program does not take it for complete. */
static void connection_close(tunnels_t *self, size_t index)
{
    client_end_t *end = self->ends.at[index];
    const tunnel_t *tunnel = &end->tunnel;
    struct linger reset = {.l_onoff = !tunnel->sink_ended[0]};

    if (tunnel->exit_words || end->failure.cause)
        cluster_notice(self->jm, "%s", tunnel->exit_words ?: end->failure.fault.text);
    setsockopt(tunnel->sinks[0], SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    close(tunnel->sinks[0]);
    tunnel_send_closed(tunnel->header, message_send, self);
    client_end_destroy(&end);
    self->ends.at[index] = self->ends.at[--self->ends.count];
}

static int64_t ends_advance(tunnels_t *self)
{
    bool is_new_link = self->generation != link_generation(self->link);
    int64_t until = self->tick_at;

    self->generation = link_generation(self->link);
    for (size_t i = self->ends.count; i-- > 0;) {
        client_end_t *end = self->ends.at[i];
        bool had_ended = end->tunnel.sink_ended[0];

        if (is_new_link)
            end->tunnel.speak_at = 0;

        int64_t next = client_end_advance(end, message_send, self);

        until = MIN(until, next);
        if (i > 0 && end->tunnel.sink_ended[0] && !had_ended)
            shutdown(end->tunnel.sinks[0], SHUT_WR);
        if (i > 0 && client_end_is_over(end))
            connection_close(self, i);
    }
    return until;
}

static void size_follow(tunnels_t *self)
{
    tunnel_t *tunnel = &self->ends.at[0]->tunnel;
    struct winsize size;

    if (!self->to->terminal || ioctl(self->to->input, TIOCGWINSZ, &size) != 0 ||
        (size.ws_row == tunnel->header.rows && size.ws_col == tunnel->header.columns))
        return;
    tunnel->header.rows = size.ws_row;
    tunnel->header.columns = size.ws_col;
    tunnel->speak_at = 0;
}

static bool on_tick(tunnels_t *self, int64_t now)
{
    link_state_t state = link_state(self->link);

    self->tick_at = now + TICK;
    self->up_at = state == LINK_UP ? now : self->up_at;
    size_follow(self);
    if (!self->is_ready && !self->said_waiting && now - self->started_at > WAIT_NOTICE) {
        self->said_waiting = true;
        cluster_notice(self->jm, "waiting for task %u to run; 'jm why %" PRIu64 "' says why",
                       self->to->task, self->to->job);
    }
    if (state != LINK_UNKNOWN_KEY && state != LINK_REVOKED &&
        now - self->up_at < TUNNEL_SILENCE_LIMIT)
        return cluster_go_on(self->jm);
    link_explain(self->link, error_fault());
    return false;
}

static void watch_add(tunnels_t *self, int fd, short events)
{
    VECTOR_PUSH(self->watched, (struct pollfd){fd, events, 0});
}

static void events_await(tunnels_t *self, int64_t until)
{
    size_t count = self->ends.count;
    bool accepts =
        self->is_ready && !client_end_is_over(self->ends.at[0]) && count < TUNNELS_LIMIT / 2;

    self->watched.count = 0;
    watch_add(self, link_fd(self->link), POLLIN);
    watch_add(self, accepts ? self->listener : -1, POLLIN);
    for (size_t i = 0; i < count; i++) {
        const client_end_t *end = self->ends.at[i];
        bool reads = end->is_ready && tunnel_wants_input(&end->tunnel, 0);

        watch_add(self, reads ? end->tunnel.sources[0] : -1, POLLIN);
        watch_add(self, end->blocked_sink, POLLOUT);
    }
    until = MIN(until, link_deadline(self->link));
    if (poll(self->watched.at, self->watched.count,
             (int)howmany(MAX(until - clock_steady(), 0), MILLISECOND)) < 0) {
        self->tick_at = 0; /* a signal, which may be the interruption */
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (self->watched.at[WATCH_ENDS + 2 * i].revents)
            tunnel_read(&self->ends.at[i]->tunnel, 0);
    if (self->watched.at[WATCH_LISTENER].revents)
        connection_accept(self);
}

static bool tunnels_serve(tunnels_t *self)
{
    client_end_t *own = self->ends.at[0];

    while (clock_steady() < self->tick_at || on_tick(self, clock_steady())) {
        if (own->is_ready && !self->is_ready && self->to->on_ready)
            self->to->on_ready(self->to->context);
        self->is_ready = own->is_ready;

        int64_t until = ends_advance(self);

        if (client_end_is_over(own) && self->ends.count == 1)
            return true;
        /* ZeroMQ signals edges, so what came during the sends is taken before any wait. */
        events_await(self, messages_take(self) ? 0 : until);
    }
    return false;
}

/* A program that exits at once would lose its last message, so the manager echoes it. */
static void own_close(tunnels_t *self, const Pb__Tunnel *header)
{
    struct pollfd readable = {.fd = link_fd(self->link), .events = POLLIN};
    int64_t limit = clock_steady() + CLOSE_WAIT;
    arena_t arena = {0};

    tunnel_send_closed(*header, message_send, self);
    while (link_state(self->link) == LINK_UP && clock_steady() < limit) {
        const Pb__Message *message = link_receive(self->link, &arena);

        if (!message)
            poll(&readable, 1, TICK / MILLISECOND);
        else if (message->request == header->id &&
                 (message->body_case != PB__MESSAGE__BODY_TUNNEL || message->tunnel->closed))
            break;
        arena_clear(&arena);
    }
    arena_clear(&arena);
}

/* The reader of a pipe may pause for long, and a flag on the shared descriptor would affect others.
 */
static int sink_open(int fd)
{
    struct stat status;
    char path[32];

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    int own = fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode)
                  ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)
                  : -1;

    return own >= 0 ? own : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static bool outcome_take(const client_end_t *own, int *status)
{
    *status = (int)own->tunnel.exit_status;
    if (own->tunnel.has_exit)
        return !own->tunnel.exit_words || error_set(FAULT_FAILED, "%s", own->tunnel.exit_words);
    error_state()->fault = own->failure.fault;
    error_state()->cause = own->failure.cause ?: "";
    return false;
}

static jm_status_t tunnels_run(tunnels_t self, Pb__TunnelOpen *open, int *status)
{
    const jm_tunnel_t *to = self.to;
    channel_t *channel = channel_take(self.jm);

    if (!channel)
        return error_status(false);
    open->terminal = (char *)(!to->terminal ? "" : *to->terminal ? to->terminal : "dumb");

    client_end_t *own = client_end_new(to, open);

    if (self.listener < 0) {
        own->tunnel.sources[0] = to->input;
        own->tunnel.sinks[0] = sink_open(to->output);
        own->tunnel.sinks[1] = sink_open(to->errors);
    }
    if (to->input < 0)
        tunnel_end_input(&own->tunnel);
    VECTOR_PUSH(self.ends, own);
    self.link = channel_link(channel);
    self.started_at = self.up_at = clock_steady();

    bool succeeded = tunnels_serve(&self) && outcome_take(own, status);

    while (self.ends.count > 1)
        connection_close(&self, 1);
    own_close(&self, &own->tunnel.header);
    for (int i = 0; i < TUNNEL_STREAMS; i++)
        fs_close_quietly(own->tunnel.sinks[i]);
    client_end_destroy(&own);
    channel_give_back(&channel);
    free(self.ends.at);
    free(self.watched.at);
    return error_status(succeeded);
}

jm_status_t jm_exec(jm_t *jm, const jm_tunnel_t *tunnel, const char *const *argv, int *status)
{
    Pb__TunnelOpen open = PB__TUNNEL_OPEN__INIT;

    open.kind = PB__TUNNEL_OPEN__KIND__COMMAND;
    open.argv = (char **)argv;
    while (argv[open.n_argv])
        open.n_argv++;
    return tunnels_run((tunnels_t){jm, tunnel, .listener = -1}, &open, status);
}

jm_status_t jm_attach(jm_t *jm, const jm_tunnel_t *tunnel, int *status)
{
    Pb__TunnelOpen open = PB__TUNNEL_OPEN__INIT;

    open.kind = PB__TUNNEL_OPEN__KIND__TASK;
    return tunnels_run((tunnels_t){jm, tunnel, .listener = -1}, &open, status);
}

jm_status_t jm_forward(jm_t *jm, const jm_tunnel_t *tunnel, int listener, uint16_t port)
{
    Pb__TunnelOpen open = PB__TUNNEL_OPEN__INIT;
    int status;

    open.port = port;
    return tunnels_run((tunnels_t){jm, tunnel, .listener = listener, .port = port}, &open, &status);
}
