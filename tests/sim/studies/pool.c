#include "tests/sim/studies/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE (1000 * DAY)

static struct {
    const workload_t *workload;
    curve_key_t key;
    VECTOR(host_t *) hosts;
    VECTOR(port_t *) users;
    VECTOR(bytes_t) submissions; /* by request, from 1; empty once answered */
} pool;

core_settings_t pool_settings(void)
{
    return (core_settings_t){.name = "lab",
                             .worker_lease = 20 * SECOND,
                             .client_lease = 10 * MINUTE,
                             .keep_delivered = 7 * DAY};
}

void pool_open(core_settings_t settings, const workload_t *workload)
{
    weather = (weather_t){.latency = 200};
    head = (head_t){.settings = settings, .commit_time = 5 * MILLISECOND};
    head_start();
    pool.workload = workload;
    pool.key = head_enrol("pool", PB__ROLE__WORKER);
}

void pool_close(void)
{
    for (size_t i = 0; i < pool.hosts.count; i++) {
        host_stop(pool.hosts.at[i]);
        free(pool.hosts.at[i]);
    }
    for (size_t i = 0; i < pool.users.count; i++) {
        port_close(pool.users.at[i]);
        free(pool.users.at[i]);
    }
    for (size_t i = 0; i < pool.submissions.count; i++)
        free(pool.submissions.at[i].at);
    pool.hosts.count = pool.users.count = pool.submissions.count = 0;
    head_stop();
    network_clear();
    agenda_rewind();
}

host_t *pool_add_host(uint32_t slots)
{
    host_t *host = mem_zeroed(sizeof *host);

    host->number = (uint32_t)pool.hosts.count;
    host->slots = slots;
    host->workload = pool.workload;
    host->port.key = pool.key;
    snprintf(host->port.name, sizeof host->port.name, "w%u", host->number + 1);
    VECTOR_PUSH(pool.hosts, host);
    host_start(host);
    return host;
}

static void on_link(void *owner, bool up)
{
    (void)owner, (void)up;
}

static void submission_send(port_t *user, const bytes_t *submission)
{
    arena_t arena = {0};

    port_send(user, wire_decode(&arena, submission->at, submission->count));
    arena_clear(&arena);
}

static void on_reply(void *owner, const Pb__Message *reply)
{
    bytes_t *submission = &pool.submissions.at[reply->request - 1];

    if (reply->body_case != PB__MESSAGE__BODY_REFUSAL) {
        free(submission->at);
        *submission = (bytes_t){0};
        return;
    }
    expect(reply->refusal->cause == PB__REFUSAL__CAUSE__BUSY, "a job is refused: %s",
           reply->refusal->text);
    submission_send(owner, submission);
}

port_t *pool_add_user(void)
{
    port_t *port = mem_copy(&(port_t){.on_link = on_link, .on_message = on_reply}, sizeof *port);

    port->owner = port;
    VECTOR_PUSH(pool.users, port);
    snprintf(port->name, sizeof port->name, "user%u", (unsigned)pool.users.count);
    port->key = head_enrol(port->name, PB__ROLE__USER);
    port_open(port);
    return port;
}

static bool all_are_connected(void)
{
    if (!head.core || core_summary(head.core).workers < pool.hosts.count)
        return false;
    for (size_t i = 0; i < pool.users.count; i++)
        if (!pool.users.at[i]->peer)
            return false;
    return true;
}

/* In steps, since asking at every event would cost more than the events. */
void pool_await_all(void)
{
    for (int64_t limit = agenda_now() + MINUTE; !all_are_connected(); pool_run_for(SECOND / 10))
        expect(agenda_now() < limit, "progress: the workers do not all join");
}

void pool_submit(port_t *user, Pb__JobOptions options, uint32_t tasks, size_t label)
{
    arena_t arena = {0};
    Pb__Message *message = WIRE_NEW(&arena, message);
    Pb__Submit *submit = wire_set_body(&arena, message, PB__MESSAGE__BODY_SUBMIT);
    Pb__Axis *axis = WIRE_NEW(&arena, axis);
    Pb__NumberRun *run = WIRE_NEW(&arena, number_run);
    char *command = arena_format(&arena, "%zu", label);
    uint64_t key[JOB_KEY_SIZE / sizeof(uint64_t)] = {pool.submissions.count + 1};
    bytes_t encoded = {0};

    message->version = PROTOCOL_VERSION;
    message->request = key[0];
    options.name = "study";
    submit->key = (ProtobufCBinaryData){sizeof key, (uint8_t *)key};
    submit->options = &options;
    submit->spec = WIRE_NEW(&arena, job_spec);
    submit->spec->n_argv = submit->spec->n_axes = axis->n_numbers = 1;
    submit->spec->argv = &command;
    submit->spec->axes = &axis;
    axis->numbers = &run;
    run->step = 1;
    run->count = tasks;
    wire_encode(message, &encoded);
    VECTOR_PUSH(pool.submissions, encoded);
    port_send(user, message);
    arena_clear(&arena);
}

size_t pool_label(const run_t *run)
{
    return strtoul(run->job->spec->argv[0], NULL, 10);
}

void pool_run_for(int64_t how_long)
{
    agenda_run(NULL, agenda_now() + how_long);
}

void pool_run_until(bool (*reached)(void))
{
    expect(agenda_run(reached, agenda_now() + PATIENCE), "progress: the work never ends");
}

static int figure_order(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

double figures_quantile(figures_t *figures, double fraction)
{
    if (figures->count == 0)
        return 0;
    qsort(figures->at, figures->count, sizeof *figures->at, figure_order);
    return figures->at[(size_t)(fraction * (double)(figures->count - 1) + 0.5)];
}
