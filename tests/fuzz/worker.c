/* Any messages from a manager, to a worker's core whose tasks run, end and are evicted. */
#include "tests/fuzz/support/fuzz.h"
#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/host.h"
#include "worker/core/state.h"

#define STEPS_LIMIT 60

static void on_start(run_t *run)
{
    run->work = run->task % 7 ? MILLISECOND : 50 * MILLISECOND;
    run->stored = run->task % 5 == 0;
    for (uint32_t i = 0; i < run->item_size; i++)
        run->output += run->item[i];
    for (uint32_t i = 0; i < run->inputs_size; i++)
        run->output += run->inputs[i];
}

static void on_end(const run_t *run)
{
    require(run->job->spec && run->task >= 1 && run->task <= JOB_TASKS_LIMIT);
}

/* Puts in what an Assign cannot do without, unless the input has. */
static void assign_complete(Pb__Assign *assign, input_t *input, arena_t *arena)
{
    if (assign->tasks)
        return;
    assign->tasks = WIRE_NEW(arena, holding);
    assign->tasks->job = 1 + input_byte(input) % 2;
    assign->tasks->first = 1 + input_byte(input);
    assign->tasks->count = assign->items ? assign->items->n_sizes : 1U + input_byte(input) % 16;
    assign->tasks->attempt = 1;
    assign->spec = assign->spec ? assign->spec : WIRE_NEW(arena, job_spec);
}

static void message_give(host_t *host, Pb__Message *message)
{
    if (!message->session) {
        message->session = host->core->session.number;
        message->sequence = host->core->session.received + 1;
    }
    host->port.on_message(host, message);
}

static void link_renew(host_t *host, arena_t *arena)
{
    Pb__Message *message = WIRE_NEW(arena, message);

    host->port.on_link(host, true);
    wire_set_body(arena, message, PB__MESSAGE__BODY_WELCOME);
    if (host->core)
        message_give(host, message);
}

static void step_take(host_t *host, input_t *input, arena_t *arena)
{
    uint8_t choice = input_byte(input);
    Pb__Message *message;

    if (choice >= 252) {
        link_renew(host, arena);
    } else if (choice >= 248) {
        host->port.on_link(host, choice % 2);
    } else if (choice >= 240) {
        worker_core_pause(host->core, choice % 2 ? "its owner is at it" : NULL);
        if (choice & 2)
            worker_core_evict(host->core);
        host_pump(host);
    } else if (choice >= 180) {
        agenda_run(NULL, agenda_now() + (choice - 179) * MILLISECOND);
    } else if ((message = input_message(input, arena))) {
        if (message->body_case == PB__MESSAGE__BODY_ASSIGN)
            assign_complete(message->assign, input, arena);
        message_give(host, message);
    }
    arena_clear(arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const workload_t workload = {.start = on_start, .end = on_end};
    host_t host = {.port.name = "w1", .slots = 3, .workload = &workload};
    input_t input = {data, size};
    arena_t arena = {0};

    chance_seed(1);
    weather = (weather_t){.latency = 100};
    host_start(&host);
    link_renew(&host, &arena);
    for (int step = 0; input.left && host.core && step < STEPS_LIMIT; step++)
        step_take(&host, &input, &arena);
    host_stop(&host);
    agenda_rewind();
    arena_clear(&arena);
    return 0;
}
