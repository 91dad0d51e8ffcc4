/* Any messages from any key, to a manager that has a job under way, with crashes between them.
 * Whatever it accepts must be stored, and must come back the same. */
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/sources.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/host.h"
#include "tests/sim/cluster/snapshot.h"

#include <stdlib.h>

#define FIRST_PEER (1ULL << 32) /* no simulated connection has it, so replies go nowhere */
#define STEPS_LIMIT 40

enum {
    ADMIN,
    ANN,
    BOB,
    POOL,
    ANNS_WORKER,
    POOL_AGAIN,
    CALLERS
};

static curve_key_t keys[CALLERS];

static void on_start(run_t *run)
{
    run->work = 30 * MILLISECOND;
    run->reason = run->task % 3 ? PB__REASON__SUCCEEDED : PB__REASON__EXITED;
}

static void on_end(const run_t *run)
{
    (void)run;
}

static void time_pass(int64_t how_long)
{
    agenda_run(NULL, agenda_now() + how_long);
}

static void message_send(unsigned caller, Pb__Message *message)
{
    sender_t from = {FIRST_PEER + caller, keys[caller], "fuzzer"};
    const worker_t *worker = worker_at(head.core, from.peer);
    bytes_t encoded = {0};

    if (worker && !message->session) {
        message->session = worker->session + (message->body_case == PB__MESSAGE__BODY_HELLO);
        message->sequence = worker->received + 1;
    }
    wire_encode(message, &encoded);
    head_on_bytes(&from, encoded.at, encoded.count);
    free(encoded.at);
}

/* Puts in what a request cannot do without, unless the input has. */
static void message_complete(Pb__Message *message, arena_t *arena)
{
    static char *argv[] = {"true"};
    static uint8_t key[JOB_KEY_SIZE];
    Pb__Submit *submit = message->submit;

    if (message->body_case != PB__MESSAGE__BODY_SUBMIT || submit->key.len > 0)
        return;
    key[0] = (uint8_t)head.messages;
    submit->key = (ProtobufCBinaryData){sizeof key, key};
    submit->spec = submit->spec ? submit->spec : WIRE_NEW(arena, job_spec);
    submit->options = submit->options ? submit->options : WIRE_NEW(arena, job_options);
    submit->options->name = "a";
    submit->spec->n_argv = COUNT_OF(argv);
    submit->spec->argv = argv;
}

static void worker_join(unsigned caller, arena_t *arena)
{
    Pb__Message *message = WIRE_NEW(arena, message);
    Pb__Hello *hello = wire_set_body(arena, message, PB__MESSAGE__BODY_HELLO);

    message->version = PROTOCOL_VERSION;
    message->session = message->sequence = hello->incarnation = hello->peer_port = 1;
    hello->peer_key = (ProtobufCBinaryData){KEY_SIZE, keys[caller].bytes};
    hello->node = WIRE_NEW(arena, node_status);
    hello->node->name = arena_format(arena, "w%u", 2 + caller - POOL);
    hello->node->slots = 3;
    message_send(caller, message);
}

/* Random messages seldom name the same file from several workers, as a tree of sources needs. */
static void locate_send(input_t *input, arena_t *arena)
{
    static uint8_t digest[DIGEST_SIZE];
    Pb__Message *message = WIRE_NEW(arena, message);
    Pb__Locate *locate = wire_set_body(arena, message, PB__MESSAGE__BODY_LOCATE);
    Pb__SourceFailure *failure = WIRE_NEW(arena, source_failure);
    uint8_t what = input_byte(input), trouble = input_byte(input);
    uint64_t received[STRIPES] = {input_byte(input) * 64 * KIB, input_byte(input) * 64 * KIB};

    message->version = PROTOCOL_VERSION;
    locate->file = WIRE_NEW(arena, file_ref);
    locate->file->job = locate->file->task = locate->file->attempt = 1;
    locate->file->digest = (ProtobufCBinaryData){what & 4 ? DIGEST_SIZE : 0, digest};
    locate->size = what & 8 ? 16 * MIB : 0;
    locate->state = what >= 192 ? 1 + what / 32 % 2 : PB__LOCATE__STATE__FETCHING;
    locate->n_received = STRIPES;
    locate->received = received;
    failure->worker = trouble % 5;
    failure->cause = trouble / 5 % 4;
    locate->n_failures = trouble >= 128;
    locate->failures = &failure;
    message_send(POOL + what % (CALLERS - POOL), message);
}

static void trees_check(void)
{
    const copy_t *copy;

    if (!head.core)
        return;
    TAILQ_FOREACH (copy, &head.core->sources->fetching, by_age)
        for (size_t i = 0; i < STRIPES; i++)
            for (const copy_t *up = copy; (up = up->stripes[i].source);)
                require(up != copy);
}

static void work_begin(arena_t *arena)
{
    static uint32_t sizes[20];
    Pb__Message *message = WIRE_NEW(arena, message);

    for (unsigned caller = POOL; caller < CALLERS; caller++)
        worker_join(caller, arena);
    message->version = PROTOCOL_VERSION;

    Pb__Submit *submit = wire_set_body(arena, message, PB__MESSAGE__BODY_SUBMIT);

    submit->items = WIRE_NEW(arena, items);
    submit->items->n_sizes = COUNT_OF(sizes);
    submit->items->sizes = sizes;
    submit->open = true;
    message_complete(message, arena);
    message_send(ANN, message);
    time_pass(MILLISECOND);
}

static void step_take(input_t *input, arena_t *arena)
{
    uint8_t choice = input_byte(input);
    Pb__Message *message;

    if (choice >= 250) {
        head_crash(choice % 2, 1);
        time_pass(MILLISECOND);
    } else if (choice >= 245) {
        head_on_disconnect(FIRST_PEER + choice % CALLERS);
    } else if (choice >= 200) {
        time_pass(choice == 200 ? 3 * SECOND : (choice - 200) * 2 * MILLISECOND);
    } else if (choice >= 160) {
        locate_send(input, arena);
        time_pass(choice % 2 ? 0 : MILLISECOND);
    } else if ((message = input_message(input, arena))) {
        message_complete(message, arena);
        message_send(choice % CALLERS, message);
        time_pass(choice / CALLERS % 2 ? 0 : MILLISECOND);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const workload_t workload = {.start = on_start, .end = on_end};
    host_t host = {.port.name = "w1", .slots = 2, .workload = &workload};
    input_t input = {data, size};
    arena_t arena = {0};

    chance_seed(1);
    weather = (weather_t){.latency = 100};
    head = (head_t){
        .settings = {.name = "lab", .worker_lease = 2 * SECOND, .client_lease = 5 * SECOND},
        .watcher = {.recovered = snapshot_on_recovered,
                    .taken = snapshot_on_taken,
                    .written = snapshot_on_written},
        .commit_time = 200,
    };
    head_start();
    keys[ADMIN] = head_admin_key();
    keys[ANN] = head_enrol("ann", PB__ROLE__USER);
    keys[BOB] = head_enrol("bob", PB__ROLE__USER);
    keys[POOL] = keys[POOL_AGAIN] = host.port.key = head_enrol("pool", PB__ROLE__WORKER);
    keys[ANNS_WORKER] = head_enrol_own_worker(keys[ANN]);
    host_start(&host);
    work_begin(&arena);
    for (int step = 0; input.left && step < STEPS_LIMIT; step++) {
        step_take(&input, &arena);
        trees_check();
    }
    time_pass(MILLISECOND);
    head_crash(true, 1);
    time_pass(MILLISECOND);

    host_stop(&host);
    head_stop();
    snapshot_clear();
    network_clear();
    agenda_rewind();
    arena_clear(&arena);
    return 0;
}
