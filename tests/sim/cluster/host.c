#include "tests/sim/cluster/host.h"

#include "tests/sim/cluster/chance.h"
#include "tests/sim/cluster/held_files.h"
#include "tests/sim/cluster/trace.h"
#include "tests/sim/cluster/uploads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A slot gives the rest of its batch back when one task takes this long. */
#define STALL_TIME (20 * MILLISECOND)
#define FAREWELL_PATIENCE (10 * SECOND)

/* A slot. The first of its tasks is the one that runs. */
typedef struct bay {
    host_t *host;
    uint32_t number;
    VECTOR(run_t) runs;
    double work_left; /* as of `reckoned_at` */
    int64_t started_at, reckoned_at;
    event_t end, stall, stop;
} bay_t;

static void on_run_end(void *subject);

int64_t host_now(const host_t *host)
{
    return agenda_now() + host->clock_offset;
}

static double host_pace(const host_t *host)
{
    return host->suspended ? 0 : host->pace;
}

static void bay_schedule(bay_t *bay)
{
    double pace = host_pace(bay->host);

    bay->reckoned_at = agenda_now();
    if (pace > 0)
        event_after(&bay->end, (int64_t)ceil(bay->work_left / pace), on_run_end, bay);
    else
        event_clear(&bay->end);
}

static void pace_change(host_t *host, double pace, bool suspended)
{
    double before = host_pace(host);

    host->pace = pace;
    host->suspended = suspended;
    for (size_t i = 0; i < host->bays.count; i++) {
        bay_t *bay = host->bays.at[i];

        if (bay->runs.count) {
            bay->work_left -= before * (double)(agenda_now() - bay->reckoned_at);
            bay_schedule(bay);
        }
    }
}

void host_set_pace(host_t *host, double pace)
{
    pace_change(host, pace, host->suspended);
}

const run_t *host_next_run(const host_t *host, size_t *slot)
{
    while (*slot < host->bays.count)
        if (host->bays.at[(*slot)++]->runs.count)
            return host->bays.at[*slot - 1]->runs.at;
    return NULL;
}

static void bay_hand_back(bay_t *bay, uint32_t kept)
{
    uint32_t count = (uint32_t)bay->runs.count - kept;

    bay->runs.count = kept;
    if (count)
        worker_core_on_unstarted(bay->host->core, bay->number, kept, count, host_now(bay->host));
}

static void on_stall(void *subject)
{
    bay_t *bay = subject;

    bay_hand_back(bay, 1);
    host_pump(bay->host);
}

static void bay_begin(bay_t *bay)
{
    run_t *run = bay->runs.at;

    trace("%s starts task %lu.%u, attempt %u", bay->host->port.name, run->job->id, run->task,
          run->attempt);
    bay->host->workload->start(run);
    bay->work_left = run->work;
    bay->started_at = agenda_now();
    bay_schedule(bay);
    if (run->work > STALL_TIME || bay->host->workload->may_end)
        event_after(&bay->stall, STALL_TIME, on_stall, bay);
}

static void bay_clear_events(bay_t *bay)
{
    event_clear(&bay->end);
    event_clear(&bay->stall);
    event_clear(&bay->stop);
}

static void run_report(bay_t *bay, const run_t *run)
{
    host_t *host = bay->host;
    outcome_t outcome = {.reason = run->reason,
                         .code = run->code,
                         .cpu_time = run->reason == PB__REASON__CANCELLED ? 0 : run->cpu_time,
                         .ended = (uint64_t)host_now(host),
                         .duration = (uint64_t)(agenda_now() - bay->started_at)};

    trace("%s ends task %lu.%u: %s", host->port.name, run->job->id, run->task,
          pb__reason__descriptor.values[run->reason].name);
    outcome.streams[PB__STREAM__STDOUT] = (stream_t){sizeof run->output, (uint8_t *)&run->output};
    outcome.streams[PB__STREAM__VALUE] = outcome.streams[PB__STREAM__STDOUT];
    for (uint32_t stream = 0; stream < STREAM_COUNT; stream++)
        if (run->stored >> stream & 1)
            outcome.streams[stream] = (stream_t){.size = stored_size(run)};

    uint32_t sent = run->stored & ~held_files_keep(run);

    host->tickets++;
    if (sent)
        upload_begin(run, sent, host->tickets);
    host->workload->end(run);
    worker_core_on_ended(host->core, bay->number, &outcome, host->tickets);
}

static void on_run_end(void *subject)
{
    bay_t *bay = subject;
    bool (*may_end)(run_t *) = bay->host->workload->may_end;
    run_t run = bay->runs.at[0];

    if (run.reason != PB__REASON__CANCELLED && may_end && !may_end(&run)) {
        event_after(&bay->end, MAX((agenda_now() - bay->started_at) / 4, weather.latency),
                    on_run_end, bay);
        return;
    }
    if (run.fatal) {
        host_crash(bay->host, chance_spread(10 * MILLISECOND, 10 * SECOND));
        return;
    }
    bay_clear_events(bay);
    if (run.stopping)
        bay_hand_back(bay, 1);
    memmove(bay->runs.at, bay->runs.at + 1, --bay->runs.count * sizeof run);
    run_report(bay, &run);
    if (bay->runs.count)
        bay_begin(bay);
    host_pump(bay->host);
}

static void on_stopped(void *subject)
{
    run_t *run = ((bay_t *)subject)->runs.at;

    run->reason = PB__REASON__CANCELLED;
    run->code = run->fatal = 0;
    on_run_end(subject);
}

static void bay_add(bay_t *bay, const worker_batch_t *batch)
{
    const uint8_t *item = batch->data, *inputs = batch->inputs;
    bool idle = bay->runs.count == 0;

    expect(idle || bay->runs.at->job == batch->job,
           "capacity: %s puts job %lu in a slot that is taken", bay->host->port.name,
           batch->job->id);
    for (uint32_t i = 0; i < batch->count; i++) {
        uint32_t size = batch->sizes ? batch->sizes[i] : 0;
        uint32_t inputs_size = batch->input_sizes ? batch->input_sizes[i] : 0;

        VECTOR_PUSH(bay->runs, (run_t){bay->host, batch->job, batch->first + i, batch->attempt,
                                       item, size, inputs, inputs_size, batch->terms,
                                       .extra = bay->number >= bay->host->slots});
        inputs = inputs_size ? inputs + inputs_size : inputs;
        item = size ? item + size : item;
    }
    if (idle)
        bay_begin(bay);
}

static bay_t *bay_get(host_t *host, uint32_t number)
{
    while (host->bays.count <= number) {
        bay_t bay = {.host = host, .number = (uint32_t)host->bays.count};

        VECTOR_PUSH(host->bays, mem_copy(&bay, sizeof bay));
    }
    return host->bays.at[number];
}

static void action_take(host_t *host, const worker_action_t *action)
{
    bay_t *bay = bay_get(host, action->slot);

    switch (action->kind) {
    case WORKER_START:
        bay_add(bay, &action->batch);
        break;
    case WORKER_STOP:
    case WORKER_KILL:
        expect(bay->runs.count, "%s stops an empty slot", host->port.name);
        bay->runs.at->stopping = true;
        event_after(&bay->stop,
                    chance_spread(10, action->kind == WORKER_KILL ? MILLISECOND : 2 * SECOND),
                    on_stopped, bay);
        break;
    case WORKER_SUSPEND:
    case WORKER_RESUME:
        pace_change(host, host->pace, action->kind == WORKER_SUSPEND);
        break;
    case WORKER_DISCARD:
        upload_discard(host, action->key);
        break;
    case WORKER_HOLD:
        held_files_obey(host, action);
        break;
    default:
        break;
    }
}

static void actions_take(host_t *host)
{
    for (worker_action_t action; worker_core_next_action(host->core, host_now(host), &action);)
        action_take(host, &action);
}

static void on_turn(void *subject)
{
    host_pump(subject);
}

static void node_complete(host_t *host, Pb__NodeStatus *node, arena_t *arena)
{
    node->host = host->port.name;
    node->state = worker_core_status(host->core).paused ? "paused" : "";
    node->cpus = host->slots;
    node->calibration = host->calibration;
    if (host->describe)
        host->describe(host, node, arena);
}

static void report_complete(const host_t *host, Pb__Report *report)
{
    report->outside_load = host->outside_load;
    report->closes_in = host->closes_at ? (uint64_t)MAX(host->closes_at - agenda_now(), 1) : 0;
}

static void on_exit_due(void *subject)
{
    host_crash(subject, chance_spread(10 * MILLISECOND, 10 * SECOND));
}

void host_pump(host_t *host)
{
    arena_t arena = {0};
    Pb__Message *message;

    actions_take(host);
    while ((message = worker_core_next_message(host->core, host_now(host), &arena))) {
        if (message->body_case == PB__MESSAGE__BODY_HELLO)
            node_complete(host, message->hello->node, &arena);
        else
            report_complete(host, message->report);
        if (message->body_case == PB__MESSAGE__BODY_HELLO && host->introduce)
            host->introduce(host, message->hello);
        port_send(&host->port, message);
    }
    arena_clear(&arena);
    actions_take(host);

    int64_t deadline = worker_core_deadline(host->core);
    worker_status_t status = worker_core_status(host->core);

    if (status.leaving && status.busy == 0 && !host->give_up.serial)
        event_after(&host->give_up, FAREWELL_PATIENCE, on_exit_due, host);
    if (status.left)
        on_exit_due(host);
    else
        event_set(&host->turn, deadline == WORKER_NEVER ? deadline : deadline - host->clock_offset,
                  on_turn, host);
}

static void on_link(void *owner, bool up)
{
    worker_core_on_link(((host_t *)owner)->core, up);
    host_pump(owner);
}

static void on_message(void *owner, const Pb__Message *message)
{
    worker_core_on_message(((host_t *)owner)->core, message, host_now(owner));
    host_pump(owner);
}

static void on_boot(void *subject)
{
    host_t *host = subject;

    trace("%s starts with %u slots", host->port.name, host->slots);
    host->core = worker_core_new(host->port.name, host->slots, chance_bits() | 1);
    host->clock_offset = chance_spread(SECOND, DAY) - agenda_now();
    host->suspended = false;
    port_open(&host->port);
}

void host_start(host_t *host)
{
    host->port.owner = host;
    host->port.on_link = on_link;
    host->port.on_message = on_message;
    host->pace = 1;
    on_boot(host);
}

void host_stop(host_t *host)
{
    event_clear(&host->boot);
    if (!host->core)
        return;
    for (size_t i = 0; i < host->bays.count; i++) {
        bay_t *bay = host->bays.at[i];

        if (bay->runs.count) {
            bay->runs.at->reason = PB__REASON__WORKER_LOST;
            host->workload->end(bay->runs.at);
        }
        bay_clear_events(bay);
        free(bay->runs.at);
        free(bay);
    }
    uploads_clear(host);
    held_files_clear(host);
    free(host->bays.at);
    host->bays = (typeof(host->bays)){0};
    event_clear(&host->give_up);
    event_clear(&host->turn);
    port_close(&host->port);
    worker_core_destroy(&host->core);
}

void host_crash(host_t *host, int64_t downtime)
{
    if (!host->core)
        return;
    trace("%s goes down", host->port.name);
    host_stop(host);
    event_after(&host->boot, downtime, on_boot, host);
}
