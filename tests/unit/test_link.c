/* The link against a bare ROUTER, on a socket in a scratch folder. */
#include "common/base/fs.h"
#include "common/net/link.h"
#include "tests/unit/unit.h"

#include <poll.h>
#include <string.h>
#include <zmq.h>

typedef struct {
    char folder[32];
    profile_t profile;
    key_pair_t keys;
    void *context, *router, *zap;
    const char *verdict;
    link_t *link;
    uint64_t echoed;
} bench_t;

static void manager_start(bench_t *self)
{
    char *endpoint = mem_format("ipc://%s/socket", self->folder);

    self->context = zmq_ctx_new();
    zmq_ctx_set(self->context, ZMQ_BLOCKY, false);
    self->zap = zmq_socket(self->context, ZMQ_REP);
    self->router = zmq_socket(self->context, ZMQ_ROUTER);
    zmq_setsockopt(self->router, ZMQ_CURVE_SERVER, &(int){1}, sizeof(int));
    zmq_setsockopt(self->router, ZMQ_CURVE_SECRETKEY, &self->keys.secret_key, KEY_SIZE);
    ck_assert_int_eq(zmq_bind(self->zap, "inproc://zeromq.zap.01"), 0);
    ck_assert_int_eq(zmq_bind(self->router, endpoint), 0);
    free(endpoint);
}

static void manager_stop(bench_t *self)
{
    zmq_close(self->router);
    zmq_close(self->zap);
    zmq_ctx_term(self->context);
    self->context = NULL;
}

/* Gives its verdict on each key, and sends each message back. */
static void manager_serve(bench_t *self)
{
    char frame[256];
    int more = 1;
    int size;

    if (zmq_recv(self->zap, frame, sizeof frame, ZMQ_DONTWAIT) >= 0) {
        const char *reply[] = {"1.0", "1", self->verdict, "", "", ""};

        while (more && zmq_recv(self->zap, frame, sizeof frame, 0) >= 0)
            zmq_getsockopt(self->zap, ZMQ_RCVMORE, &more, &(size_t){sizeof more});
        for (size_t i = 0; i < COUNT_OF(reply); i++)
            zmq_send(self->zap, reply[i], strlen(reply[i]),
                     i + 1 < COUNT_OF(reply) ? ZMQ_SNDMORE : 0);
    }
    if ((size = zmq_recv(self->router, frame, sizeof frame, ZMQ_DONTWAIT)) >= 0) {
        zmq_send(self->router, frame, size, ZMQ_SNDMORE);
        zmq_send(self->router, frame, zmq_recv(self->router, frame, sizeof frame, 0), 0);
    }
}

static void bench_turn(bench_t *self)
{
    arena_t arena = {0};

    poll(&(struct pollfd){.fd = link_fd(self->link), .events = POLLIN}, 1, 1);
    if (self->context)
        manager_serve(self);
    for (Pb__Message *message; (message = link_receive(self->link, &arena));)
        self->echoed += message->request;
    arena_clear(&arena);
}

static void bench_until(bench_t *self, link_state_t state)
{
    while (link_state(self->link) != state)
        bench_turn(self);
}

/* `padding` lengthens the socket's path without changing where it leads. */
static void bench_open(bench_t *self, size_t padding)
{
    fault_t fault;

    *self = (bench_t){
        .folder = "/tmp/jm-test-link-XXXXXX", .keys = key_pair_generate(), .verdict = "200"};
    self->profile = (profile_t){.manager = "lab",
                                .user = "ann",
                                .manager_key = self->keys.public_key,
                                .keys = key_pair_generate()};

    char *end = stpcpy(self->profile.address, mkdtemp(self->folder));

    memset(end, '/', padding);
    stpcpy(end + padding, "/socket");
    self->link = link_new(&self->profile, &fault);
    ck_assert_ptr_nonnull(self->link);
}

static void bench_close(bench_t *self)
{
    link_destroy(&self->link);
    manager_stop(self);
    fs_remove_tree(self->folder);
}

START_TEST(it_comes_up_again_after_each_restart_and_swallows_pulses)
{
    Pb__Message pulse = PB__MESSAGE__INIT;
    Pb__Message message = PB__MESSAGE__INIT;
    bench_t bench;

    pulse.request = 100;
    pulse.body_case = PB__MESSAGE__BODY_PULSE;
    pulse.pulse = &(Pb__Empty)PB__EMPTY__INIT;
    message.request = 1;
    bench_open(&bench, 300);
    for (unsigned round = 1; round <= 3; round++) {
        if (bench.context)
            manager_stop(&bench);
        bench_until(&bench, LINK_UNREACHABLE);
        ck_assert(!link_send(bench.link, &message));
        manager_start(&bench);
        bench_until(&bench, LINK_UP);
        ck_assert_uint_eq(link_generation(bench.link), round);
        ck_assert(link_send(bench.link, &pulse) && link_send(bench.link, &message));
        while (bench.echoed < round)
            bench_turn(&bench);
        ck_assert_uint_eq(bench.echoed, round);
    }
    bench_close(&bench);
}
END_TEST

START_TEST(each_way_of_being_refused_is_told_apart)
{
    static const struct {
        const char *verdict;
        link_state_t state;
        const char *words;
    } cases[] = {
        {"400", LINK_UNKNOWN_KEY, "jm invite ann"},
        {"500", LINK_REVOKED, "revoked"},
        {NULL, LINK_WRONG_MANAGER, "does not have the key of lab"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bench_t bench;
        fault_t fault;

        bench_open(&bench, 0);
        bench.verdict = cases[i].verdict;
        if (!bench.verdict)
            bench.keys = key_pair_generate();
        manager_start(&bench);
        bench_until(&bench, cases[i].state);
        link_explain(bench.link, &fault);
        ck_assert_contains(fault.text, cases[i].words);
        bench_close(&bench);
    }
}
END_TEST

UNIT_MAIN("link", it_comes_up_again_after_each_restart_and_swallows_pulses,
          each_way_of_being_refused_is_told_apart)
