/* fleet PROFILE N: N one-slot workers, each with the real worker core and an encrypted connection
 * of its own, whose tasks take a second and run nothing. Ten times a second it prints the steady
 * time, how many workers have a session, and the seconds of work done so far. */
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/config/profile.h"
#include "tests/bench/programs/bench.h"
#include "worker/core/core.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <zmq.h>

#define TASK_TIME SECOND
#define SCAN_INTERVAL (2 * MILLISECOND)
#define PRINT_INTERVAL (100 * MILLISECOND)
#define RECONNECT_MS 500 /* libzmq adds up to as much again, which is like workerd's own pause */
#define EVENTS_AT_ONCE 256

typedef struct {
    worker_core_t *core;
    void *socket;
    bool up, stopped;
    uint32_t tasks; /* in its slot */
    int64_t started_at, worked, due_at;
} member_t;

static void option_set(void *socket, int option, int value)
{
    REQUIRE(zmq_setsockopt(socket, option, &value, sizeof value) == 0);
}

static int option_get(void *socket, int option)
{
    int value;
    size_t size = sizeof value;

    REQUIRE(zmq_getsockopt(socket, option, &value, &size) == 0);
    return value;
}

static void member_connect(member_t *self, long number, void *context, const profile_t *profile)
{
    arena_t arena = {0};
    const key_pair_t *keys = &profile->keys;

    self->core = worker_core_new(arena_format(&arena, "w%ld", number), 1, (uint64_t)number + 1);
    self->socket = zmq_socket(context, ZMQ_DEALER);
    require(self->socket, "a socket for each worker: raise ulimit -Hn", __FILE__, __LINE__);
    option_set(self->socket, ZMQ_IMMEDIATE, 1); /* so it is writable just while it is connected */
    option_set(self->socket, ZMQ_RECONNECT_IVL, RECONNECT_MS);
    zmq_setsockopt(self->socket, ZMQ_CURVE_SERVERKEY, &profile->manager_key, KEY_SIZE);
    zmq_setsockopt(self->socket, ZMQ_CURVE_PUBLICKEY, &keys->public_key, KEY_SIZE);
    zmq_setsockopt(self->socket, ZMQ_CURVE_SECRETKEY, &keys->secret_key, KEY_SIZE);
    REQUIRE(zmq_connect(self->socket, arena_format(&arena, "tcp://%s", profile->address)) == 0);
    arena_clear(&arena);
}

static int64_t task_time_so_far(const member_t *self, int64_t now)
{
    return self->tasks ? MIN(now - self->started_at, TASK_TIME) : 0;
}

static void slot_advance(member_t *self, int64_t now)
{
    for (worker_action_t action;;) {
        if (self->tasks && (self->stopped || now >= self->started_at + TASK_TIME)) {
            outcome_t outcome = {
                .reason = self->stopped ? PB__REASON__CANCELLED : PB__REASON__SUCCEEDED,
                .ended = (uint64_t)now,
                .duration = (uint64_t)task_time_so_far(self, now),
            };

            self->worked += self->stopped ? 0 : TASK_TIME;
            self->tasks--;
            self->stopped = false;
            self->started_at = now;
            worker_core_on_ended(self->core, 0, &outcome, 0);
        }
        if (!worker_core_next_action(self->core, now, &action))
            return;
        if (action.kind == WORKER_START) {
            self->started_at = self->tasks ? self->started_at : now;
            self->tasks += action.batch.count;
        }
        self->stopped = self->tasks && (action.kind == WORKER_STOP || action.kind == WORKER_KILL);
    }
}

static void message_receive(member_t *self, int64_t now, arena_t *arena)
{
    zmq_msg_t frame;

    zmq_msg_init(&frame);
    if (zmq_msg_recv(&frame, self->socket, ZMQ_DONTWAIT) >= 0) {
        const Pb__Message *message = wire_decode(arena, zmq_msg_data(&frame), zmq_msg_size(&frame));

        REQUIRE(message);
        if (message->body_case == PB__MESSAGE__BODY_REFUSAL)
            fprintf(stderr, "refused: %s\n", message->refusal->text);
        if (message->body_case != PB__MESSAGE__BODY_PULSE)
            worker_core_on_message(self->core, message, now);
    }
    zmq_msg_close(&frame);
}

static bool message_send(member_t *self, int64_t now, arena_t *arena)
{
    Pb__Message *message = worker_core_next_message(self->core, now, arena);
    bytes_t bytes = {0};

    if (!message)
        return false;
    message->version = PROTOCOL_VERSION;
    if (message->body_case == PB__MESSAGE__BODY_HELLO)
        message->hello->node->host = message->hello->node->name;
    wire_encode(message, &bytes);
    zmq_send(self->socket, bytes.at, bytes.count, ZMQ_DONTWAIT);
    free(bytes.at);
    return true;
}

/* ZeroMQ signals edges, so this goes on until a look at the socket finds nothing to do. */
static void member_advance(member_t *self)
{
    arena_t arena = {0};
    int64_t now = clock_steady();

    for (bool active = true; active;) {
        int events = option_get(self->socket, ZMQ_EVENTS);

        if (self->up != !!(events & ZMQ_POLLOUT))
            worker_core_on_link(self->core, self->up = !self->up);
        if (events & ZMQ_POLLIN)
            message_receive(self, now, &arena);
        slot_advance(self, now);
        active = message_send(self, now, &arena) || (events & ZMQ_POLLIN);
    }
    self->due_at = MIN(worker_core_deadline(self->core),
                       self->tasks ? self->started_at + TASK_TIME : WORKER_NEVER);
    arena_clear(&arena);
}

static void fleet_print(const member_t *members, long count)
{
    int64_t now = clock_steady(), worked = 0;
    long welcomed = 0;

    for (long i = 0; i < count; i++) {
        welcomed += members[i].up && worker_core_status(members[i].core).welcomed;
        worked += members[i].worked + task_time_so_far(&members[i], now);
    }
    printf("%.6f %ld %.6f\n", (double)now / SECOND, welcomed, (double)worked / SECOND);
    REQUIRE(fflush(stdout) == 0);
}

static _Noreturn void fleet_run(member_t *members, long count, int epoll)
{
    struct epoll_event events[EVENTS_AT_ONCE];

    for (int64_t scan_at = 0, print_at = 0;;) {
        int ready = epoll_wait(epoll, events, EVENTS_AT_ONCE, SCAN_INTERVAL / MILLISECOND);

        for (int i = 0; i < ready; i++)
            member_advance(events[i].data.ptr);

        int64_t now = clock_steady();

        if (now >= scan_at) {
            for (long i = 0; i < count; i++)
                if (members[i].due_at <= now)
                    member_advance(&members[i]);
            scan_at = now + SCAN_INTERVAL;
        }
        if (now >= print_at) {
            fleet_print(members, count);
            print_at = now + PRINT_INTERVAL;
        }
    }
}

int main(int argc, char **argv)
{
    profile_t profile;
    fault_t fault;
    struct rlimit files;

    REQUIRE(argc == 3);
    require(profile_read(argv[1], &profile, &fault), fault.text, __FILE__, __LINE__);
    REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &files) == 0);

    long count = strtol(argv[2], NULL, 10);
    member_t *members = mem_zeroed((size_t)count * sizeof *members);
    void *context = zmq_ctx_new();
    int epoll = epoll_create1(0);

    REQUIRE(zmq_ctx_set(context, ZMQ_MAX_SOCKETS, (int)count + 1) == 0);
    for (long i = 0; i < count; i++) {
        struct epoll_event event = {.events = EPOLLIN, .data.ptr = &members[i]};

        member_connect(&members[i], i, context, &profile);
        REQUIRE(epoll_ctl(epoll, EPOLL_CTL_ADD, option_get(members[i].socket, ZMQ_FD), &event) ==
                0);
    }
    fleet_run(members, count, epoll);
}
