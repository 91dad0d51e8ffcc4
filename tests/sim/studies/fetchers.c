#include "tests/sim/studies/fetchers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FETCHES_AT_ONCE 8
#define PIECES_ASKED 4
#define STEPS_A_PIECE 8
#define CONNECT_TIME (2 * MILLISECOND)
#define SOURCE_PATIENCE SILENCE_LIMIT
#define SERVE_PATIENCE (10 * MILLISECOND) /* a Get may overtake its Serve */
#define JOB 1

struct permit {
    uint32_t file, fetcher;
    int64_t until;
};

typedef struct {
    bool named;
    uint32_t source; /* a worker's id */
    fetcher_t *from; /* NULL for the manager */
    int64_t named_at, heard_at;
    uint64_t received;
    double partial;
    flow_t flow, stale; /* what an earlier source still sends is lost */
} lane_t;

typedef struct fetch {
    fetcher_t *fetcher;
    uint32_t file;
    bool running, whole, knows_size;
    lane_t lanes[STRIPES];
    event_t report;
} fetch_t;

lab_t lab;

static int64_t step_time(void)
{
    return (int64_t)(DIGEST_PIECE / lab.rate / STEPS_A_PIECE);
}

static bool fetcher_is_heard(const fetcher_t *fetcher)
{
    return fetcher->host->core && agenda_now() >= fetcher->host->port.cut_until;
}

static void locate_send(fetch_t *fetch, Pb__SourceFailure *failure)
{
    digest_t digest = {0};
    uint64_t received[STRIPES];
    Pb__FileRef file = PB__FILE_REF__INIT;
    Pb__Locate locate = PB__LOCATE__INIT;
    Pb__Message message = PB__MESSAGE__INIT;

    memcpy(digest.bytes, &fetch->file, sizeof fetch->file);
    file.job = JOB;
    file.digest = (ProtobufCBinaryData){DIGEST_SIZE, digest.bytes};
    for (size_t i = 0; i < STRIPES; i++)
        received[i] = fetch->lanes[i].received;
    locate.file = &file;
    locate.state = fetch->whole ? PB__LOCATE__STATE__WHOLE : PB__LOCATE__STATE__FETCHING;
    locate.size = fetch->knows_size ? lab.file_size : 0;
    locate.n_received = STRIPES;
    locate.received = received;
    locate.n_failures = failure != NULL;
    locate.failures = &failure;
    message.version = PROTOCOL_VERSION;
    message.body_case = PB__MESSAGE__BODY_LOCATE;
    message.locate = &locate;
    port_send(&fetch->fetcher->host->port, &message);
}

/* The size comes from the manager in about the time of the first answer. */
static void on_report_due(void *subject)
{
    fetch_t *fetch = subject;

    fetch->knows_size = true;
    locate_send(fetch, NULL);
    event_after(&fetch->report, LOCATE_INTERVAL, on_report_due, fetch);
}

static void fetches_begin(void *subject)
{
    fetcher_t *fetcher = subject;

    while (fetcher->begun < lab.files && fetcher->begun - fetcher->ended < FETCHES_AT_ONCE) {
        uint32_t file = fetcher->first_file + fetcher->begun++;
        fetch_t *fetch = &fetcher->fetches[file];

        *fetch = (fetch_t){fetcher, file, .running = true};
        locate_send(fetch, NULL);
        event_after(&fetch->report, 4 * weather.latency, on_report_due, fetch);
    }
}

void fetcher_begin(fetcher_t *fetcher)
{
    fetcher->begun = fetcher->ended = 0;
    fetcher->ended_at = 0;
    event_after(&fetcher->begin, fetcher->first ? 0 : chance_between(MILLISECOND, lab.spread),
                fetches_begin, fetcher);
}

static void fetch_stop(fetch_t *fetch)
{
    fetch->running = false;
    event_clear(&fetch->report);
}

static void fetch_fail(fetch_t *fetch, uint32_t source, Pb__SourceFailure__Cause cause)
{
    Pb__SourceFailure failure = PB__SOURCE_FAILURE__INIT;

    failure.worker = source;
    failure.cause = cause;
    for (size_t i = 0; i < STRIPES; i++)
        fetch->lanes[i].named &= fetch->lanes[i].source != source;
    locate_send(fetch, &failure);
}

static uint64_t lane_offer(const fetch_t *fetch, size_t index)
{
    const lane_t *lane = &fetch->lanes[index];
    uint64_t has = lane->from ? lane->from->fetches[fetch->file].lanes[index].received
                              : stripe_size(lab.file_size, index);

    return has > lane->received ? has - lane->received : 0;
}

static uint32_t number_in(ProtobufCBinaryData bytes)
{
    uint32_t number;

    memcpy(&number, bytes.data, sizeof number);
    return number;
}

static void lane_name(fetch_t *fetch, size_t index, const Pb__Source *source)
{
    lane_t *lane = &fetch->lanes[index];

    if (lane->named && source && lane->source == source->worker)
        return;
    if (lane->named && lane->flow.wanted > 0) {
        lane->stale = lane->flow;
        lane->stale.wanted = (double)MIN(lane_offer(fetch, index), PIECES_ASKED * DIGEST_PIECE);
    }
    lane->named = source != NULL;
    lane->source = source ? source->worker : 0;
    lane->from = lane->source ? lab.fetchers.at[number_in(source->key)] : NULL;
    lane->named_at = lane->heard_at = agenda_now();
    lane->partial = lane->flow.wanted = 0;
}

static void on_sources(fetcher_t *fetcher, const Pb__Sources *sources)
{
    fetch_t *fetch = &fetcher->fetches[number_in(sources->file->digest)];

    expect(fetcher->has_task || *sources->refusal, "requests: %s has no task, and gets sources",
           fetcher->host->port.name);
    fetcher->refused |= *sources->refusal != 0;
    if (*sources->refusal)
        fetch_stop(fetch);
    for (size_t i = 0; i < STRIPES && fetch->running; i++)
        lane_name(fetch, i, sources->n_stripes ? sources->stripes[i] : NULL);
}

static void on_serve(fetcher_t *fetcher, const Pb__Serve *serve)
{
    uint32_t number = number_in(serve->key);

    expect(lab.fetchers.at[number]->has_task, "requests: %s has no task, and may be served",
           lab.fetchers.at[number]->host->port.name);
    VECTOR_PUSH(fetcher->permits,
                (struct permit){number_in(serve->file->digest), number, agenda_now() + SERVE_TIME});
}

static void on_message(void *owner, const Pb__Message *message)
{
    fetcher_t *fetcher = lab.fetchers.at[((host_t *)owner)->number];

    if (message->body_case == PB__MESSAGE__BODY_SOURCES)
        on_sources(fetcher, message->sources);
    else if (message->body_case == PB__MESSAGE__BODY_SERVE)
        on_serve(fetcher, message->serve);
    else
        fetcher->on_other_message(owner, message);
}

static bool fetch_is_permitted(const fetch_t *fetch, const fetcher_t *source)
{
    for (size_t i = source->permits.count; i-- > 0;)
        if (source->permits.at[i].file == fetch->file &&
            source->permits.at[i].fetcher == fetch->fetcher->host->number)
            return source->permits.at[i].until > agenda_now();
    return false;
}

/* Whether its worker answers a Get now. Reports it when it never will. */
static bool source_answers(fetch_t *fetch, lane_t *lane)
{
    const fetcher_t *from = lane->from;
    const fetch_t *there = &from->fetches[fetch->file];

    if (!fetcher_is_heard(from) || from->firewalled) {
        if (agenda_now() - lane->heard_at >= SOURCE_PATIENCE || !from->host->core)
            fetch_fail(fetch, lane->source, PB__SOURCE_FAILURE__CAUSE__UNREACHABLE);
        return false;
    }
    lane->heard_at = agenda_now();
    if (agenda_now() - lane->named_at < CONNECT_TIME)
        return false;
    if (!fetch_is_permitted(fetch, from)) {
        expect(agenda_now() - lane->named_at < SERVE_PATIENCE,
               "requests: %s is sent to %s, which was not told to serve it",
               fetch->fetcher->host->port.name, from->host->port.name);
        return false;
    }
    if (!there->running && !there->whole)
        fetch_fail(fetch, lane->source, PB__SOURCE_FAILURE__CAUSE__LACKS);
    return lane->named;
}

static void lane_ask(fetch_t *fetch, size_t index)
{
    lane_t *lane = &fetch->lanes[index];

    lane->flow = (flow_t){.from = lane->from ? &lane->from->out : &lab.manager_out,
                          .to = &fetch->fetcher->in};
    if (lane->named && lane->received < stripe_size(lab.file_size, index) &&
        (!lane->from || source_answers(fetch, lane)))
        lane->flow.wanted = (double)lane_offer(fetch, index) - lane->partial;
}

/* Whether it is complete. */
static bool lane_receive(fetch_t *fetch, size_t index)
{
    lane_t *lane = &fetch->lanes[index];
    uint64_t size = stripe_size(lab.file_size, index);
    uint64_t piece = MIN(size - lane->received, DIGEST_PIECE);

    *(lane->from ? &lab.from_workers : &lab.from_manager) += lane->flow.moved;
    lane->stale.wanted -= lane->stale.moved;
    lane->stale.moved = 0;
    lane->partial += lane->flow.moved;
    if (!piece || !lane->named || lane->partial + 1 < (double)piece)
        return !piece;
    lane->partial = fmax(lane->partial - (double)piece, 0);
    if (lane->from && lane->from->damages)
        fetch_fail(fetch, lane->source, PB__SOURCE_FAILURE__CAUSE__DAMAGED);
    else
        lane->received += piece;
    return lane->received == size;
}

static void fetch_receive(fetch_t *fetch)
{
    fetcher_t *fetcher = fetch->fetcher;
    size_t complete = 0;

    for (size_t i = 0; i < STRIPES; i++)
        complete += lane_receive(fetch, i);
    if (complete < STRIPES)
        return;
    fetch->whole = true;
    fetch_stop(fetch);
    fetch->knows_size = true;
    locate_send(fetch, NULL);
    if (++fetcher->ended == lab.files)
        fetcher->ended_at = agenda_now();
    fetches_begin(fetcher);
}

static void on_step(void *subject)
{
    static VECTOR(fetch_t *) fetches;
    static VECTOR(flow_t *) flows;

    fetches.count = flows.count = 0;
    for (size_t i = 0; i < lab.fetchers.count; i++) {
        fetcher_t *fetcher = lab.fetchers.at[i];

        for (size_t k = 0; k < fetcher->begun && fetcher_is_heard(fetcher); k++)
            if (fetcher->fetches[fetcher->first_file + k].running)
                VECTOR_PUSH(fetches, &fetcher->fetches[fetcher->first_file + k]);
    }
    for (size_t i = 0; i < fetches.count * STRIPES; i++) {
        lane_t *lane = &fetches.at[i / STRIPES]->lanes[i % STRIPES];

        lane_ask(fetches.at[i / STRIPES], i % STRIPES);
        if (lane->flow.wanted > 0)
            VECTOR_PUSH(flows, &lane->flow);
        if (lane->stale.wanted >= 1)
            VECTOR_PUSH(flows, &lane->stale);
    }
    links_share(flows.at, flows.count);
    for (size_t i = 0; i < fetches.count; i++)
        fetch_receive(fetches.at[i]);
    event_after(&lab.step, step_time(), on_step, subject);
}

static void on_start(run_t *run)
{
    fetcher_t *fetcher = lab.fetchers.at[run->host->number];

    run->work = DAY;
    fetcher->has_task = true;
    fetcher_begin(fetcher);
}

static void on_end(const run_t *run)
{
    fetcher_t *fetcher = lab.fetchers.at[run->host->number];

    event_clear(&fetcher->begin);
    for (size_t i = 0; i < lab.all_files; i++)
        fetch_stop(&fetcher->fetches[i]);
}

static void host_introduce(const host_t *host, Pb__Hello *hello)
{
    static curve_key_t key;

    memcpy(&key, &host->number, sizeof host->number);
    hello->peer_key = (ProtobufCBinaryData){KEY_SIZE, (uint8_t *)&key};
    hello->peer_port = !lab.fetchers.at[host->number]->serves_none;
}

void lab_open(core_settings_t settings)
{
    static const workload_t workload = {.start = on_start, .end = on_end};

    pool_open(settings, &workload);
    lab.manager_out.capacity = lab.rate * (double)step_time();
    event_after(&lab.step, step_time(), on_step, NULL);
}

fetcher_t *lab_add_fetcher(void)
{
    fetcher_t *fetcher = mem_zeroed(sizeof *fetcher);

    VECTOR_PUSH(lab.fetchers, fetcher);
    fetcher->fetches = mem_zeroed(lab.all_files * sizeof *fetcher->fetches);
    fetcher->in.capacity = fetcher->out.capacity = lab.manager_out.capacity;
    fetcher->host = pool_add_host(1);
    fetcher->host->introduce = host_introduce;
    fetcher->on_other_message = fetcher->host->port.on_message;
    fetcher->host->port.on_message = on_message;
    return fetcher;
}

void lab_close(void)
{
    event_clear(&lab.step);
    pool_close();
    for (size_t i = 0; i < lab.fetchers.count; i++) {
        free(lab.fetchers.at[i]->permits.at);
        free(lab.fetchers.at[i]->fetches);
        free(lab.fetchers.at[i]);
    }
    free(lab.fetchers.at);
    lab = (lab_t){0};
}
