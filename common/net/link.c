/* Each try has a DEALER of its own, since libzmq never reconnects one that was refused, and would
 * deliver an old socket's queue to a new manager. Its monitor tells how the try went. */
#include "common/net/link.h"

#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/net/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <unistd.h>
#include <zmq.h>

#define RETRY_FIRST (20 * MILLISECOND)
#define RETRY_LONGEST SECOND
#define RETRY_REFUSED (5 * SECOND)
#define CONNECT_LIMIT (3 * SECOND)
#define LONG_MESSAGE (4 * KIB)
#define FAREWELL_LIMIT (200 * MILLISECOND)

struct link {
    profile_t profile;
    void *context, *dealer, *monitor;
    int epoll;
    int tcp;    /* libzmq's descriptor, once this try has connected; else -1 */
    int folder; /* of a socket whose path is too long for sun_path; else -1 */
    link_state_t state;
    link_state_t ending; /* how this try has failed, once its messages are read; else LINK_UP */
    bool open;           /* this try's handshake is done */
    bool spoken;         /* the manager knows of a peer, and pulses it, only once it has spoken */
    int64_t deadline;    /* with a dealer, of its silence; without, of the next try */
    unsigned tries, failures, generation;
    link_finder_t *finder;
    void *finder_context;
};

static bool socket_watch(const link_t *self, void *socket, int operation)
{
    struct epoll_event event = {.events = EPOLLIN};

    return epoll_ctl(self->epoll, operation, socket_fd(socket), &event) == 0;
}

static void socket_close(const link_t *self, void **socket, int64_t linger)
{
    if (!*socket)
        return;
    socket_watch(self, *socket, EPOLL_CTL_DEL);
    socket_option_set(*socket, ZMQ_LINGER, (int)(linger / MILLISECOND));
    zmq_close(*socket);
    *socket = NULL;
}

static void try_close(link_t *self, int64_t linger)
{
    /* First, or libzmq's thread could block on an event that nobody will read. */
    if (self->dealer)
        zmq_socket_monitor(self->dealer, NULL, 0);
    socket_close(self, &self->dealer, linger);
    socket_close(self, &self->monitor, 0);
    if (self->folder >= 0)
        close(self->folder);
    self->folder = -1;
    self->open = false;
}

static void try_fail(link_t *self, link_state_t state)
{
    bool refused = state == LINK_UNKNOWN_KEY || state == LINK_REVOKED;
    int64_t pause =
        refused ? RETRY_REFUSED : MIN(RETRY_FIRST << MIN(self->failures, 10), RETRY_LONGEST);

    self->state = self->open ? LINK_CONNECTING : state;
    self->failures += !self->open;
    try_close(self, 0);
    /* Spread out, so that a lab's workers do not all come back in the same moment. */
    self->deadline = clock_steady() + pause / 2 + randombytes_uniform((uint32_t)pause / 2);
}

static char *endpoint_make(link_t *self)
{
    const char *address = self->profile.address;

    if (address[0] != '/')
        return mem_format("tcp://%s", address);
    if (strlen(address) < sizeof((struct sockaddr_un){0}).sun_path)
        return mem_format("ipc://%s", address);

    const char *name = strrchr(address, '/');
    char *folder = mem_format("%.*s/", (int)(name - address), address);

    self->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    free(folder);
    return mem_format("ipc:///proc/self/fd/%d%s", self->folder, name);
}

static bool dealer_configure(const link_t *self)
{
    const profile_t *profile = &self->profile;
    int64_t largest = WIRE_FRAME_LIMIT;
    void *dealer = self->dealer;

    /* The interval only has to outlast a try: its CONNECT_RETRIED event is what ends one. */
    return socket_option_set(dealer, ZMQ_RECONNECT_IVL, HOUR / MILLISECOND) &&
           socket_option_set(dealer, ZMQ_CONNECT_TIMEOUT, CONNECT_LIMIT / MILLISECOND) &&
           socket_option_set(dealer, ZMQ_IPV6, profile->address[0] == '[') &&
           zmq_setsockopt(dealer, ZMQ_MAXMSGSIZE, &largest, sizeof largest) == 0 &&
           zmq_setsockopt(dealer, ZMQ_CURVE_SERVERKEY, &profile->manager_key, KEY_SIZE) == 0 &&
           zmq_setsockopt(dealer, ZMQ_CURVE_PUBLICKEY, &profile->keys.public_key, KEY_SIZE) == 0 &&
           zmq_setsockopt(dealer, ZMQ_CURVE_SECRETKEY, &profile->keys.secret_key, KEY_SIZE) == 0;
}

/* False leaves the cause in errno. */
static bool try_begin(link_t *self)
{
    char *events = mem_format("inproc://events-%u", self->tries++);
    char *endpoint = endpoint_make(self);

    self->ending = LINK_UP;
    self->spoken = false;
    self->tcp = -1;
    self->deadline = clock_steady() + SILENCE_LIMIT;
    self->dealer = zmq_socket(self->context, ZMQ_DEALER);
    self->monitor = zmq_socket(self->context, ZMQ_PAIR);

    bool begun = self->dealer && self->monitor && dealer_configure(self) &&
                 zmq_socket_monitor(self->dealer, events, ZMQ_EVENT_ALL) == 0 &&
                 zmq_connect(self->monitor, events) == 0 &&
                 socket_watch(self, self->dealer, EPOLL_CTL_ADD) &&
                 socket_watch(self, self->monitor, EPOLL_CTL_ADD) &&
                 zmq_connect(self->dealer, endpoint) == 0;

    free(events);
    free(endpoint);
    return begun;
}

static void try_again(link_t *self)
{
    if (self->finder && (self->state == LINK_UNREACHABLE || self->state == LINK_WRONG_MANAGER))
        self->finder(self->finder_context, &self->profile);
    if (!try_begin(self))
        try_fail(self, LINK_UNREACHABLE);
}

static void on_event(link_t *self, uint16_t event, uint32_t value)
{
    if (self->ending != LINK_UP)
        return;
    switch (event) {
    case ZMQ_EVENT_CONNECTED:
        self->tcp = (int)value;
        break;
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        self->open = true;
        self->state = LINK_UP;
        self->failures = 0;
        self->generation++;
        self->deadline = clock_steady() + HOUR;
        break;
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        self->ending = value == ZAP_REVOKED_KEY   ? LINK_REVOKED
                       : value == ZAP_UNKNOWN_KEY ? LINK_UNKNOWN_KEY
                                                  : LINK_UNREACHABLE;
        break;
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
        /* A manager that dies in mid-handshake looks the same, but only once. */
        self->ending = self->failures ? LINK_WRONG_MANAGER : LINK_UNREACHABLE;
        break;
    case ZMQ_EVENT_CONNECT_RETRIED:
    case ZMQ_EVENT_DISCONNECTED:
        self->ending = LINK_UNREACHABLE;
        break;
    default:
        break;
    }
}

static bool frame_receive(void *socket, zmq_msg_t *frame)
{
    while (zmq_msg_recv(frame, socket, ZMQ_DONTWAIT) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* An event is a frame with its number and value, and then one with the endpoint. */
static void monitor_drain(link_t *self)
{
    zmq_msg_t frame;
    uint16_t event;
    uint32_t value;

    zmq_msg_init(&frame);
    while (frame_receive(self->monitor, &frame)) {
        if (!zmq_msg_more(&frame))
            continue;
        memcpy(&event, zmq_msg_data(&frame), sizeof event);
        memcpy(&value, (const char *)zmq_msg_data(&frame) + sizeof event, sizeof value);
        on_event(self, event, value);
    }
    zmq_msg_close(&frame);
}

static Pb__Message *dealer_receive(link_t *self, arena_t *arena)
{
    Pb__Message *message = NULL;
    zmq_msg_t frame;

    zmq_msg_init(&frame);
    while (!message && frame_receive(self->dealer, &frame)) {
        self->deadline = clock_steady() + SILENCE_LIMIT;
        message = wire_decode(arena, zmq_msg_data(&frame), zmq_msg_size(&frame));
        if (message && message->body_case == PB__MESSAGE__BODY_PULSE)
            message = NULL;
    }
    zmq_msg_close(&frame);
    return message;
}

/* Part of a message counts as much as a whole one, or a slow link would never carry a long one. */
static bool silence_is_over_limit(link_t *self)
{
    int64_t now = clock_steady();

    if (now >= self->deadline && self->open)
        self->deadline = tcp_received_at(self->tcp) + SILENCE_LIMIT;
    return now >= self->deadline;
}

link_t *link_new(const profile_t *profile, fault_t *fault)
{
    link_t *self = mem_zeroed(sizeof *self);

    self->profile = *profile;
    self->folder = -1;
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    self->context = sodium_init() >= 0 && self->epoll >= 0 ? zmq_ctx_new() : NULL;
    if (self->context && try_begin(self))
        return self;
    if (errno == EINVAL)
        fault_record(fault, FAULT_INPUT, "'%s' is not a manager's address: expected HOST:PORT",
                     profile->address);
    else
        fault_record(fault, FAULT_MANAGER, "cannot connect to %s: %m", profile->address);
    link_destroy(&self);
    return NULL;
}

void link_destroy(link_t **self)
{
    link_t *link = *self;

    if (!link)
        return;
    try_close(link, link->open ? FAREWELL_LIMIT : 0);
    socket_context_end(link->context);
    if (link->epoll >= 0)
        close(link->epoll);
    sodium_memzero(&link->profile.keys, sizeof link->profile.keys);
    free(link);
    *self = NULL;
}

int link_fd(const link_t *self)
{
    return self->epoll;
}

int64_t link_deadline(const link_t *self)
{
    return self->deadline;
}

Pb__Message *link_receive(link_t *self, arena_t *arena)
{
    Pb__Message *message = self->open ? dealer_receive(self, arena) : NULL;

    if (message)
        return message;
    if (!self->dealer && clock_steady() >= self->deadline)
        try_again(self);
    if (!self->dealer)
        return NULL;
    monitor_drain(self);
    /* The manager's last words come before the break that follows them. */
    if (!self->open || self->ending != LINK_UP)
        message = dealer_receive(self, arena);
    if (!message && self->ending != LINK_UP)
        try_fail(self, self->ending);
    else if (!message && silence_is_over_limit(self))
        try_fail(self, LINK_UNREACHABLE);
    return message;
}

static bool frame_send(link_t *self, Pb__Message *message)
{
    zmq_msg_t frame;
    int sent;

    message->version = PROTOCOL_VERSION;
    if (zmq_msg_init_size(&frame, pb__message__get_packed_size(message)) != 0)
        return false;
    pb__message__pack(message, zmq_msg_data(&frame));
    do
        sent = zmq_msg_send(&frame, self->dealer, ZMQ_DONTWAIT);
    while (sent < 0 && errno == EINTR);
    zmq_msg_close(&frame);
    return sent >= 0;
}

/* A pulse goes before a long first message, so that the manager's own pulses start meanwhile. */
static void speaking_begin(link_t *self, const Pb__Message *first)
{
    Pb__Empty empty = PB__EMPTY__INIT;
    Pb__Message pulse = PB__MESSAGE__INIT;

    pulse.body_case = PB__MESSAGE__BODY_PULSE;
    pulse.pulse = &empty;
    if (pb__message__get_packed_size(first) > LONG_MESSAGE)
        frame_send(self, &pulse);
    self->deadline = clock_steady() + SILENCE_LIMIT;
    self->spoken = true;
}

bool link_send(link_t *self, Pb__Message *message)
{
    if (self->open && !self->spoken)
        speaking_begin(self, message);
    return self->open && frame_send(self, message);
}

link_state_t link_state(const link_t *self)
{
    return self->state;
}

unsigned link_generation(const link_t *self)
{
    return self->generation;
}

void link_explain(const link_t *self, fault_t *fault)
{
    const profile_t *profile = &self->profile;
    const char *name = profile->manager[0] ? profile->manager : "the manager";

    if (self->state == LINK_WRONG_MANAGER)
        fault_record(fault, FAULT_MANAGER,
                     "what answers at %s does not have the key of %s: check the address, or if the "
                     "manager was set up anew, ask its admin for a new token",
                     profile->address, name);
    else if (self->state == LINK_UNKNOWN_KEY && !profile->user[0])
        fault_record(fault, FAULT_MANAGER,
                     "%s (%s) does not accept this token, which may have expired or been used up: "
                     "ask its admin for a new one",
                     name, profile->address);
    else if (self->state == LINK_UNKNOWN_KEY)
        fault_record(fault, FAULT_MANAGER,
                     "%s (%s) does not know your key: ask its admin for 'jm invite %s'", name,
                     profile->address, profile->user);
    else if (self->state == LINK_REVOKED)
        fault_record(fault, FAULT_MANAGER,
                     "%s (%s) has revoked your key: ask its admin for a new token", name,
                     profile->address);
    else
        fault_record(fault, FAULT_MANAGER,
                     "cannot reach %s (%s): check that jobmanagerd runs there and that no firewall "
                     "is in the way",
                     name, profile->address);
}

void link_set_finder(link_t *self, link_finder_t *finder, void *context)
{
    self->finder = finder;
    self->finder_context = context;
}

const profile_t *link_profile(const link_t *self)
{
    return &self->profile;
}

bool link_local_host(const link_t *self, char host[TCP_HOST_SIZE])
{
    return self->open && tcp_local_host(self->tcp, host);
}

unsigned link_failures(const link_t *self)
{
    return self->failures;
}

void link_retry_now(link_t *self)
{
    self->failures = 0;
    if (self->dealer)
        return;
    self->state = LINK_CONNECTING;
    self->deadline = 0;
}
