/* A worker's conversation. Hello opens a session and says what the worker holds; Reports follow in
 * sequence, each acknowledged once it is on disk. Any gap ends the session, and a new Hello mends
 * whatever was lost. */
#include "jobmanager/core/requests/workers/sessions.h"
#include "common/base/units.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/users/revocations.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/attempts/attempts.h"
#include "jobmanager/core/tasks/held/held_reports.h"
#include "jobmanager/core/tasks/sources/source_reach.h"
#include "jobmanager/core/tasks/workers/adoption.h"
#include "jobmanager/core/tasks/workers/presence.h"
#include "jobmanager/core/tasks/workers/worker_log.h"

#include <string.h>

#define WORKERS_LIMIT 100000U
#define KEPT_FOR_SHARED 10000U /* of those, so that no user can take them all */
#define NODE_STATUS_LIMIT (64 * KIB)

static bool holdings_valid(Pb__Holding *const *holdings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (holdings[i]->first < 1 || holdings[i]->count < 1 ||
            (uint64_t)holdings[i]->first + holdings[i]->count - 1 > JOB_TASKS_LIMIT)
            return false;
    return true;
}

static void hello_refuse(core_t *core, const request_t *request, Pb__Refusal__Cause cause,
                         char *text)
{
    Pb__Message *message =
        outbox_outgoing(core, reply_to(request), PB__MESSAGE__BODY_REFUSAL)->message;

    message->session = request->message->session;
    message->refusal->cause = cause;
    message->refusal->text = text;
}

static bool hello_valid(const Pb__Hello *hello)
{
    const Pb__NodeStatus *node = hello->node;

    return node && hello->incarnation && *node->name && strlen(node->name) <= NAME_LIMIT &&
           strlen(node->host) <= NAME_LIMIT && node->slots >= 1 && node->slots <= SLOTS_LIMIT &&
           node->n_gpus <= GPUS_LIMIT && node->n_resources <= RESOURCES_LIMIT &&
           pb__node_status__get_packed_size(node) <= NODE_STATUS_LIMIT &&
           holdings_valid(hello->held, hello->n_held);
}

bool workers_have_room(const core_t *core, uint32_t scope)
{
    return core->workers.count < WORKERS_LIMIT - (scope ? KEPT_FOR_SHARED : 0);
}

char *name_taken_text(core_t *core, const worker_t *holder)
{
    return arena_format(
        outbox_arena(core),
        "a worker named '%s' is already running on %s: give this one another --name",
        holder->row.name, holder->row.host);
}

uint32_t user_scope(const user_t *user)
{
    return user->row.pool ? 0 : user->row.id;
}

/* The same key in a new process is a restart. Another key has to wait until the name is free. */
static bool name_is_taken(const worker_t *worker, const request_t *request)
{
    if (worker->row.presence != WORKER_PRESENT)
        return false;
    if (worker_has_key(worker, request))
        return worker->peer && worker->replaced == request->message->hello->incarnation;
    return worker->peer != 0;
}

/* What is stored, so that it is known what an absent worker has. */
static ProtobufCBinaryData node_encode(arena_t *arena, Pb__NodeStatus node)
{
    node.n_settings = node.n_faults = node.n_running = 0;
    node.busy = node.scratch = 0;
    node.state = "";

    uint8_t *bytes = arena_alloc(arena, pb__node_status__get_packed_size(&node));

    return (ProtobufCBinaryData){pb__node_status__pack(&node, bytes), bytes};
}

static worker_t *worker_register(core_t *core, const request_t *request, worker_t *known)
{
    const Pb__Hello *hello = request->message->hello;
    worker_row_t row = {
        .id = known ? known->row.id : (uint32_t)core->workers.count + 1,
        .name = hello->node->name,
        .host = hello->node->host,
        .key = request->from->key,
        .scope = user_scope(request->user),
        .incarnation = hello->incarnation,
        .slots = hello->node->slots,
        .drained = known && known->row.drained,
        .speed = known ? known->row.speed : 0,
        .gpu_speed = known ? known->row.gpu_speed : 0,
        .node = node_encode(outbox_arena(core), *hello->node),
        .failure = known ? known->row.failure : "",
        .failed_at = known ? known->row.failed_at : 0,
    };

    if (hello->failure)
        worker_row_note_failure(core, &row, hello->failure);
    if (!known || known->row.presence != WORKER_PRESENT || known->row.slots != row.slots) {
        worker_record(core, row);
        outbox_notice(core, false, "worker %s on %s joined with %u slots", row.name, row.host,
                      row.slots);
    } else if (known->row.failing || hello->failure || known->row.node.len != row.node.len ||
               memcmp(known->row.node.data, row.node.data, row.node.len) != 0) {
        worker_record(core, row);
    }
    return worker_find(core, row.id);
}

/* Ends the old process's or database's claims, which the new Hello cannot speak for. */
static void worker_supersede(core_t *core, worker_t *worker, const request_t *request)
{
    const Pb__Message *message = request->message;
    bool restored = (message->database && message->database != core->cluster.database) ||
                    key_is_unconfirmed(core, request->key);
    bool restarted =
        worker->row.incarnation != message->hello->incarnation || !worker_has_key(worker, request);

    if (restarted) {
        worker->replaced = worker->row.incarnation;
        worker->stopping = false;
        worker->log_heard = 0;
    }
    if (restarted || restored)
        worker_leave(core, worker, WORKER_LOST,
                     arena_format(outbox_arena(core), "worker %s was lost: %s", worker->row.name,
                                  restarted ? "it has started anew" : "the manager was restored"));
    session_close(core, worker);
}

static void session_open(core_t *core, worker_t *worker, const request_t *request)
{
    worker_t *before = worker_at(core, request->from->peer);

    if (before)
        session_close(core, before);
    worker->peer = request->from->peer;
    worker->session = request->message->session;
    worker->received = request->message->sequence;
    worker->sent = 0;
    worker->dying = 0;
    worker->woken_at = 0;
    worker->gpus_taken_outside = UINT64_MAX; /* until it has said which are */
    wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_JOINED, .worker = worker});
    RB_INSERT(worker_peers, &core->worker_peers, worker);
    core->connected++;
    core->connected_slots += worker->row.slots;
    arena_clear(&worker->node_arena);
    worker->node = wire_copy(&worker->node_arena, request->message->hello->node);
    mem_replace(&worker->address, request->from->address);
    reach_on_hello(core, worker, request->message->hello);
    mem_replace(&worker->paused, strcmp(worker->node->state, "paused") == 0 ? "paused" : "");
    worker_renew_lease(core, worker);
}

void on_hello(core_t *core, const request_t *request)
{
    const Pb__Hello *hello = request->message->hello;
    uint32_t scope = user_scope(request->user);
    worker_t *worker = hello->node ? worker_named(core, hello->node->name, scope) : NULL;

    if (!revocations_hear(core, request)) {
        hello_refuse(core, request, PB__REFUSAL__CAUSE__REVOKED, revoked_text(core));
        return;
    }
    if (!hello_valid(hello) || (!worker && !workers_have_room(core, scope))) {
        hello_refuse(core, request, PB__REFUSAL__CAUSE__INVALID,
                     arena_format(outbox_arena(core),
                                  "a worker needs a name of at most %u bytes and 1 to %u slots, "
                                  "and a manager knows at most %u workers",
                                  NAME_LIMIT, SLOTS_LIMIT, WORKERS_LIMIT));
        return;
    }
    if (worker && name_is_taken(worker, request)) {
        hello_refuse(core, request, PB__REFUSAL__CAUSE__NAME_TAKEN, name_taken_text(core, worker));
        return;
    }
    if (worker && worker->row.incarnation == hello->incarnation &&
        request->message->session <= worker->session)
        return;
    if (worker)
        worker_supersede(core, worker, request);
    worker = worker_register(core, request, worker);
    session_open(core, worker, request);
    adoption_run(core, worker, request->message);
    revocations_on_session(core, worker);
    if (worker->stopping)
        outbox_tell(core, worker, PB__MESSAGE__BODY_STOP);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED, .worker = worker});
}

static bool report_valid(const Pb__Report *report)
{
    for (size_t i = 0; i < report->n_outcomes; i++)
        if (!outcomes_valid(report->outcomes[i]))
            return false;
    return holdings_valid(report->returned, report->n_returned) && held_report_valid(report) &&
           report->n_running <= 2 * (size_t)SLOTS_LIMIT && strlen(report->paused) <= NOTE_LIMIT;
}

static void faults_replace(worker_t *worker, const Pb__Report *report)
{
    Pb__NodeStatus node = *worker->node;
    arena_t old = worker->node_arena;

    node.faults = report->faults;
    node.n_faults = report->n_faults;
    if (pb__node_status__get_packed_size(&node) > NODE_STATUS_LIMIT)
        return;
    worker->node_arena = (arena_t){0};
    worker->node = wire_copy(&worker->node_arena, &node);
    arena_clear(&old);
}

/* A disk counts as low until it has twice the room, so that one near the mark is told of once. */
static void health_review(core_t *core, worker_t *worker, const Pb__Report *report)
{
    bool low = report->scratch / (worker->disk_low ? 2 : 1) < core->settings.disk_low;

    if (low && !worker->disk_low) {
        outbox_notice(core, false, "the disk of worker %s is low: its tasks have %s free",
                      worker->row.name, units_size(report->scratch).text);
        outbox_raise(core, EVENT_DISK_LOW, NULL);
    }
    if (report->unfit && !worker->unfit) {
        outbox_notice(core, false, "worker %s cannot run tasks: %s", worker->row.name,
                      report->paused);
        outbox_raise(core, EVENT_WORKER_FAULTY, NULL);
    }
    worker->disk_low = low;
    worker->unfit = report->unfit;
}

static void report_apply(core_t *core, worker_t *worker, const Pb__Report *report)
{
    for (size_t i = 0; i < report->n_outcomes; i++)
        attempts_on_outcomes(core, worker, report->outcomes[i], report);
    held_on_report(core, worker, report);
    for (size_t i = 0; i < report->n_returned; i++)
        attempts_on_returned(core, worker, report->returned[i]);
    wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_REPORTED,
                                    .worker = worker,
                                    .count = (uint32_t)report->n_returned});
    running_clear(core, worker);
    worker->dying = MIN(report->dying, SLOTS_LIMIT);
    for (size_t i = 0; i < report->n_running; i++)
        running_add(core, worker, report->running[i]);
    worker->outside_load = report->outside_load > 0 ? MIN(report->outside_load, 1e6F) : 0;
    worker->gpus_taken_outside = report->gpus_taken_outside;
    worker->closes_at =
        report->closes_in ? core->now.steady + (int64_t)MIN(report->closes_in, DURATION_LIMIT) : 0;
    worker->load = report->load;
    if (strcmp(worker->paused, report->paused) != 0)
        mem_replace(&worker->paused, report->paused);
    health_review(core, worker, report);
    worker_log_hear(worker, report);
    if (report->n_faults)
        faults_replace(worker, report);
}

static const Pb__Message *resync_now(core_t *core, const Pb__Message *of)
{
    arena_clear(&core->reply_arena);

    Pb__Message *message = WIRE_NEW(&core->reply_arena, message);

    message->version = PROTOCOL_VERSION;
    message->session = of->session;
    wire_set_body(&core->reply_arena, message, PB__MESSAGE__BODY_RESYNC);
    return message;
}

/* Its tasks run on, but it can start none until its next Report. */
void session_on_pulse(core_t *core, worker_t *worker)
{
    worker_renew_lease(core, worker);
    mem_replace(&worker->paused, "its disk is not answering");
    wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED, .worker = worker});
}

static void report_acknowledge(core_t *core, const worker_t *worker)
{
    Pb__Ack *ack = outbox_to_session(core, worker, PB__MESSAGE__BODY_ACK)->message->ack;

    ack->sequence = worker->received;
    ack->sent = worker->sent;
}

const Pb__Message *session_on_report(core_t *core, const request_t *request)
{
    const Pb__Message *message = request->message;
    worker_t *worker = worker_at(core, request->from->peer);

    if (!worker || !worker_has_key(worker, request) || message->session != worker->session ||
        message->sequence > worker->received + 1)
        return resync_now(core, message);
    if (message->sequence <= worker->received)
        return NULL;
    if (!report_valid(message->report))
        return refusal_now(core, message, PB__REFUSAL__CAUSE__INVALID, "the report is malformed");
    worker->received = message->sequence;
    worker_renew_lease(core, worker);
    report_apply(core, worker, message->report);
    if (worker->claims.count == 0)
        report_acknowledge(core, worker);
    if (message->report->leaving)
        worker_leave(core, worker, WORKER_STOPPED,
                     arena_format(outbox_arena(core), "worker %s stopped", worker->row.name));
    wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED, .worker = worker});
    return NULL;
}
