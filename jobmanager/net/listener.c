#include "jobmanager/net/listener.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/tcp.h"
#include "jobmanager/handover.h"

#include <bsd/sys/queue.h>
#include <czmq.h>
#include <libgen.h>
#include <search.h>

#define ZMQ_ZAP_ENFORCE_DOMAIN 93 /* without it, any key is let in while no handler is bound */
#define ZAP_ENDPOINT "inproc://zeromq.zap.01"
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
    core_t *core;
    zsock_t *router, *zap;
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
    if (self->folder < 0 ||
        zsock_bind(self->router, "ipc:///proc/self/fd/%d%s", self->folder, strrchr(path, '/')) < 0)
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

    zsock_set_ipv6(self->router, *address == '[');

    bool bound = zmq_bind(zsock_resolve(self->router), endpoint) == 0;
    int cause = errno;

    if (bound) {
        char *actual = zsock_last_endpoint(self->router);

        self->address = mem_format("%.*s%s", host_length, address, strrchr(actual, ':'));
        free(actual);
    }
    free(endpoint);
    errno = cause;
    return bound;
}

listener_t *listener_new(const char *address, const curve_key_t *secret_key, core_t *core,
                         fault_t *fault)
{
    listener_t *self = mem_zeroed(sizeof *self);
    int on = 1;

    *self = (listener_t){core, zsock_new(ZMQ_ROUTER), zsock_new_rep(ZAP_ENDPOINT), .folder = -1};
    TAILQ_INIT(&self->by_age);
    zsock_set_curve_server(self->router, 1);
    zsock_set_curve_secretkey_bin(self->router, secret_key->bytes);
    zsock_set_zap_domain(self->router, "jobmanager");
    zmq_setsockopt(zsock_resolve(self->router), ZMQ_ZAP_ENFORCE_DOMAIN, &on, sizeof on);
    zsock_set_router_mandatory(self->router, 1);
    zsock_set_maxmsgsize(self->router, (int)WIRE_FRAME_LIMIT);
    zsock_set_rcvhwm(self->router, RECEIVE_QUEUE);
    zsock_set_sndhwm(self->router, SEND_QUEUE);
    zsock_set_backlog(self->router, BACKLOG);
    zsock_set_linger(self->router, CLOSE_LINGER_MS);
    zsock_set_tcp_maxrt(self->router, (int)(2 * WAIT_LIMIT / MILLISECOND));
    zsock_set_rcvtimeo(self->zap, 0);
    if (!(*address == '/' ? bind_path(self, address) : bind_port(self, address))) {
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
    zsock_destroy(&listener->router);
    zsock_destroy(&listener->zap);
    if (listener->address && listener->folder >= 0)
        unlink(listener->address);
    tdestroy(listener->connections, free);
    free(listener->address);
    free(listener); /* `folder` stays open: libzmq removes the socket through it, and later */
    *self = NULL;
}

const char *listener_address(const listener_t *self)
{
    return self->address;
}

void listener_poll_items(const listener_t *self, zmq_pollitem_t items[LISTENER_SOCKETS])
{
    items[LISTENER_MESSAGES] = (zmq_pollitem_t){zsock_resolve(self->router), .events = ZMQ_POLLIN};
    items[LISTENER_KEY_CHECKS] = (zmq_pollitem_t){zsock_resolve(self->zap), .events = ZMQ_POLLIN};
}

static void complain(listener_t *self, const char *what, const char *address)
{
    int64_t now = clock_steady();

    if (self->complained_at && now - self->complained_at < COMPLAINT_INTERVAL)
        return;
    self->complained_at = now;
    log_fault("refused %s from %s", what, address);
}

/* A ZAP request is: version, id, domain, address, routing id, mechanism, key. */
static void key_check(listener_t *self, zmsg_t *request)
{
    zframe_t *frames[7] = {0};
    char user_id[KEY_TEXT_SIZE] = "";
    int status = ZAP_UNKNOWN_KEY;
    char status_text[8];

    for (size_t i = 0; i < COUNT_OF(frames); i++)
        frames[i] = i == 0 ? zmsg_first(request) : zmsg_next(request);
    if (frames[6] && zframe_streq(frames[5], "CURVE") && zframe_size(frames[6]) == KEY_SIZE) {
        const curve_key_t *key = (const curve_key_t *)zframe_data(frames[6]);

        status = core_check_key(self->core, key);
        key_format(key, user_id);
    }
    if (status != 200) {
        char *address = zframe_strdup(frames[3]);

        complain(self, status == ZAP_REVOKED_KEY ? "a revoked key" : "an unknown key", address);
        free(address);
    }
    snprintf(status_text, sizeof status_text, "%d", status);
    zsock_send(self->zap, "sfssss", "1.0", frames[1], status_text, "", user_id, "");
}

void listener_check_keys(listener_t *self)
{
    for (zmsg_t *request; (request = zmsg_recv(self->zap)); zmsg_destroy(&request))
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
    void *router = zsock_resolve(self->router);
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
    void *router = zsock_resolve(self->router);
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
            core_on_disconnect(self->core, peer);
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
            core_on_progress(self->core, connection->peer);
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
    if (now >= self->progress_at)
        progress_note(self, now);
    while ((oldest = TAILQ_FIRST(&self->by_age)) && oldest->sent_at + PULSE_INTERVAL <= now)
        listener_send_message(self, oldest->peer, &pulse);
    return oldest ? roundup(oldest->sent_at + PULSE_INTERVAL, PULSE_GRAIN) : INT64_MAX;
}
