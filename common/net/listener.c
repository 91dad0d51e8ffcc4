#include "common/net/listener.h"

#include "common/base/clock.h"
#include "common/base/handover.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/net/socket.h"
#include "common/net/tcp.h"

#include <bsd/sys/queue.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define ZMQ_ZAP_ENFORCE_DOMAIN 93 /* without it, any key is let in while no handler is bound */
#define ZAP_ENDPOINT "inproc://zeromq.zap.01"
#define ZAP_DOMAIN "jobmanager"
#define ROUTING_ID_SIZE 5
#define BACKLOG 4096
#define CLOSE_LINGER_MS 500
#define PULSE_GRAIN (250 * MILLISECOND)
#define PROGRESS_INTERVAL (500 * MILLISECOND)
#define COMPLAINT_INTERVAL MINUTE

/* The marks count messages. Peers bound their own bulk bytes, by BULK_WINDOW. */
#define RECEIVE_QUEUE 64
#define SEND_QUEUE 20000

typedef struct connection {
    peer_t peer; /* first, for the tree */
    int tcp;     /* libzmq's descriptor */
    int64_t sent_at, heard_at;
    TAILQ_ENTRY(connection) by_age;
} connection_t;

struct listener {
    listener_handlers_t handlers;
    void *context, *router, *zap;
    char *address;
    int folder; /* of a Unix socket */
    void *connections;
    TAILQ_HEAD(, connection) by_age;
    int64_t complained_at, progress_at;
};

/* The path may be longer than a socket address holds, so it goes through a descriptor. */
static bool bind_path(listener_t *self, const char *path)
{
    char *folder = mem_string(path);

    self->folder = open(dirname(folder), O_PATH | O_DIRECTORY | O_CLOEXEC);
    free(folder);

    char *endpoint = mem_format("ipc:///proc/self/fd/%d%s", self->folder, strrchr(path, '/'));
    bool bound = self->folder >= 0 && zmq_bind(self->router, endpoint) == 0;

    free(endpoint);
    if (!bound)
        return false;
    self->address = mem_string(path);
    return true;
}

static bool bind_port(listener_t *self, const char *address)
{
    const char *port = strrchr(address, ':');
    int host_length = (int)(port - address);
    char *endpoint =
        mem_format("tcp://%.*s:%s", host_length, address, strcmp(port, ":0") == 0 ? "*" : port + 1);
    char actual[128];
    size_t size = sizeof actual;
    bool bound = socket_option_set(self->router, ZMQ_IPV6, *address == '[') &&
                 zmq_bind(self->router, endpoint) == 0 &&
                 zmq_getsockopt(self->router, ZMQ_LAST_ENDPOINT, actual, &size) == 0;
    int cause = errno;

    if (bound)
        self->address = mem_format("%.*s%s", host_length, address, strrchr(actual, ':'));
    free(endpoint);
    errno = cause;
    return bound;
}

static bool sockets_make(listener_t *self, const curve_key_t *secret_key)
{
    static const int OPTIONS[][2] = {
        {ZMQ_CURVE_SERVER, 1},         {ZMQ_ZAP_ENFORCE_DOMAIN, 1},
        {ZMQ_ROUTER_MANDATORY, 1},     {ZMQ_RCVHWM, RECEIVE_QUEUE},
        {ZMQ_SNDHWM, SEND_QUEUE},      {ZMQ_BACKLOG, BACKLOG},
        {ZMQ_LINGER, CLOSE_LINGER_MS}, {ZMQ_TCP_MAXRT, 2 * WAIT_LIMIT / MILLISECOND},
    };
    int64_t largest = WIRE_FRAME_LIMIT;

    if (!(self->context = zmq_ctx_new()) ||
        !(self->router = zmq_socket(self->context, ZMQ_ROUTER)) ||
        !(self->zap = zmq_socket(self->context, ZMQ_REP)))
        return false;
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++)
        if (!socket_option_set(self->router, OPTIONS[i][0], OPTIONS[i][1]))
            return false;
    return zmq_setsockopt(self->router, ZMQ_CURVE_SECRETKEY, secret_key, KEY_SIZE) == 0 &&
           zmq_setsockopt(self->router, ZMQ_ZAP_DOMAIN, ZAP_DOMAIN, strlen(ZAP_DOMAIN)) == 0 &&
           zmq_setsockopt(self->router, ZMQ_MAXMSGSIZE, &largest, sizeof largest) == 0 &&
           socket_option_set(self->zap, ZMQ_LINGER, 0) && zmq_bind(self->zap, ZAP_ENDPOINT) == 0;
}

listener_t *listener_new(const char *address, const curve_key_t *secret_key,
                         const listener_handlers_t *handlers, fault_t *fault)
{
    listener_t *self = mem_zeroed(sizeof *self);

    *self = (listener_t){*handlers, .folder = -1};
    TAILQ_INIT(&self->by_age);
    if (!sockets_make(self, secret_key) ||
        !(*address == '/' ? bind_path(self, address) : bind_port(self, address))) {
        fault_record(fault, FAULT_FAILED, "cannot listen on %s: %s", address,
                     errno == ENODEV ? "this machine has no such address" : zmq_strerror(errno));
        listener_destroy(&self);
    }
    return self;
}

void listener_destroy(listener_t **self)
{
    listener_t *listener = *self;

    if (!listener)
        return;
    if (listener->router)
        zmq_close(listener->router);
    if (listener->zap)
        zmq_close(listener->zap);
    socket_context_end(listener->context);
    if (listener->address && listener->folder >= 0)
        unlink(listener->address);
    if (listener->folder >= 0)
        close(listener->folder);
    tdestroy(listener->connections, free);
    free(listener->address);
    free(listener);
    *self = NULL;
}

const char *listener_address(const listener_t *self)
{
    return self->address;
}

void listener_poll_items(const listener_t *self, zmq_pollitem_t items[LISTENER_SOCKETS])
{
    items[LISTENER_MESSAGES] = (zmq_pollitem_t){self->router, .events = ZMQ_POLLIN};
    items[LISTENER_KEY_CHECKS] = (zmq_pollitem_t){self->zap, .events = ZMQ_POLLIN};
}

static void complain(listener_t *self, const char *what, const char *address)
{
    int64_t now = clock_steady();

    if (self->complained_at && now - self->complained_at < COMPLAINT_INTERVAL)
        return;
    self->complained_at = now;
    log_fault("refused %s from %s", what, address);
}

/* The frames of a request, as ZeroMQ's RFC 27 gives them. */
enum {
    ZAP_VERSION,
    ZAP_ID,
    ZAP_DOMAIN_NAME,
    ZAP_ADDRESS,
    ZAP_ROUTING_ID,
    ZAP_MECHANISM,
    ZAP_KEY,
    ZAP_FRAMES
};

typedef struct {
    char text[256];
} zap_frame_t;

/* It comes from libzmq, and a CURVE server's always has a key. */
static bool zap_request_receive(listener_t *self, zap_frame_t frames[ZAP_FRAMES])
{
    memset(frames, 0, ZAP_FRAMES * sizeof *frames);
    for (size_t i = 0; i < ZAP_FRAMES; i++)
        if (zmq_recv(self->zap, frames[i].text, sizeof frames[i].text - 1, ZMQ_DONTWAIT) < 0)
            return false;
    return true;
}

static void key_check(listener_t *self, const zap_frame_t request[ZAP_FRAMES])
{
    const curve_key_t *key = (const curve_key_t *)request[ZAP_KEY].text;
    int status = self->handlers.check_key(self->handlers.context, key);
    char user_id[KEY_TEXT_SIZE], status_text[8];
    const char *reply[] = {"1.0", request[ZAP_ID].text, status_text, "", user_id, ""};

    key_format(key, user_id);
    snprintf(status_text, sizeof status_text, "%d", status);
    if (status != 200 && self->handlers.logs_refused_keys)
        complain(self, status == ZAP_REVOKED_KEY ? "a revoked key" : "an unknown key",
                 request[ZAP_ADDRESS].text);
    for (size_t i = 0; i < COUNT_OF(reply); i++)
        zmq_send(self->zap, reply[i], strlen(reply[i]), i + 1 < COUNT_OF(reply) ? ZMQ_SNDMORE : 0);
}

void listener_check_keys(listener_t *self)
{
    zap_frame_t request[ZAP_FRAMES];

    while (zap_request_receive(self, request))
        key_check(self, request);
}

static int peer_order(const void *a, const void *b)
{
    peer_t left = *(const peer_t *)a, right = *(const peer_t *)b;

    return (left > right) - (left < right);
}

static connection_t *connection_find(listener_t *self, peer_t peer)
{
    connection_t **found = tfind(&peer, &self->connections, peer_order);

    return found ? *found : NULL;
}

bool listener_has_peer(listener_t *self, peer_t peer)
{
    return connection_find(self, peer) != NULL;
}

static void connection_note(listener_t *self, peer_t peer, const zmq_msg_t *frame)
{
    connection_t *connection = connection_find(self, peer);

    if (!connection) {
        connection = mem_zeroed(sizeof *connection);
        *connection =
            (connection_t){peer, zmq_msg_get(frame, ZMQ_SRCFD), .sent_at = clock_steady()};
        tsearch(connection, &self->connections, peer_order);
        TAILQ_INSERT_TAIL(&self->by_age, connection, by_age);
    }
    connection->heard_at = clock_steady();
}

/* Only the ids that libzmq hands out are honoured: a zero byte, and four more. */
static peer_t peer_of(zmq_msg_t *id)
{
    const uint8_t *bytes = zmq_msg_data(id);
    uint32_t number;

    if (zmq_msg_size(id) != ROUTING_ID_SIZE || bytes[0] != 0)
        return 0;
    memcpy(&number, bytes + 1, sizeof number);
    return 1ULL << 32 | number;
}

static Pb__Message *frame_read(listener_t *self, zmq_msg_t *frame, arena_t *arena, sender_t *from)
{
    const char *user_id = zmq_msg_gets(frame, "User-Id");
    const char *address = zmq_msg_gets(frame, "Peer-Address");

    if (!from->peer || !user_id || !key_parse(user_id, &from->key))
        return NULL;
    from->address = arena_string(arena, address && *self->address != '/' ? address : "this host");
    connection_note(self, from->peer, frame);

    Pb__Message *message =
        zmq_msg_more(frame) ? NULL : wire_decode(arena, zmq_msg_data(frame), zmq_msg_size(frame));

    if (!message)
        complain(self, "a malformed message", from->address);
    return message;
}

bool listener_receive(listener_t *self, arena_t *arena, sender_t *from, Pb__Message **message)
{
    void *router = self->router;
    zmq_msg_t frame;

    zmq_msg_init(&frame);
    if (zmq_msg_recv(&frame, router, ZMQ_DONTWAIT) < 0)
        return false;
    from->peer = peer_of(&frame);
    zmq_msg_recv(&frame, router, 0);
    *message = frame_read(self, &frame, arena, from);
    while (zmq_msg_more(&frame))
        zmq_msg_recv(&frame, router, 0);
    zmq_msg_close(&frame);
    return true;
}

static void bytes_release(void *bytes, void *hint)
{
    (void)hint;
    HANDOVER_RECEIVE(bytes);
    free(bytes);
}

void listener_send(listener_t *self, peer_t peer, bytes_t *encoded)
{
    connection_t *connection = connection_find(self, peer);
    void *router = self->router;
    uint8_t id[ROUTING_ID_SIZE] = {0};
    uint32_t number = (uint32_t)peer;
    zmq_msg_t frame;

    HANDOVER_SEND(encoded->at);
    zmq_msg_init_data(&frame, encoded->at, encoded->count, bytes_release, NULL);
    *encoded = (bytes_t){0};
    memcpy(id + 1, &number, sizeof number);
    if (connection) {
        TAILQ_REMOVE(&self->by_age, connection, by_age);
        if (zmq_send(router, id, sizeof id, ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0) {
            zmq_msg_send(&frame, router, ZMQ_DONTWAIT);
        } else if (errno == EHOSTUNREACH) {
            tdelete(connection, &self->connections, peer_order);
            free(connection);
            connection = NULL;
            if (self->handlers.on_disconnect)
                self->handlers.on_disconnect(self->handlers.context, peer);
        }
    }
    if (connection) {
        connection->sent_at = clock_steady();
        TAILQ_INSERT_TAIL(&self->by_age, connection, by_age);
    }
    zmq_msg_close(&frame);
}

void listener_send_message(listener_t *self, peer_t peer, const Pb__Message *message)
{
    bytes_t encoded = {0};

    wire_encode(message, &encoded);
    listener_send(self, peer, &encoded);
}

static void progress_note(listener_t *self, int64_t now)
{
    connection_t *connection;

    self->progress_at = now + PROGRESS_INTERVAL;
    TAILQ_FOREACH (connection, &self->by_age, by_age) {
        int64_t silent_from = connection->heard_at + PROGRESS_INTERVAL / 2;

        if (now > silent_from && tcp_received_at(connection->tcp) > silent_from) {
            connection->heard_at = now;
            self->handlers.on_progress(self->handlers.context, connection->peer);
        }
    }
}

int64_t listener_pulse(listener_t *self)
{
    Pb__Empty empty = PB__EMPTY__INIT;
    Pb__Message pulse = PB__MESSAGE__INIT;
    int64_t now = clock_steady();
    connection_t *oldest;

    pulse.version = PROTOCOL_VERSION;
    pulse.body_case = PB__MESSAGE__BODY_PULSE;
    pulse.pulse = &empty;
    if (self->handlers.on_progress && now >= self->progress_at)
        progress_note(self, now);
    while ((oldest = TAILQ_FIRST(&self->by_age)) && oldest->sent_at + PULSE_INTERVAL <= now)
        listener_send_message(self, oldest->peer, &pulse);
    return oldest ? roundup(oldest->sent_at + PULSE_INTERVAL, PULSE_GRAIN) : INT64_MAX;
}
