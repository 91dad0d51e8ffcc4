/* The checks that every message passes (version, key, role, then load), and its handler. */
#include "jobmanager/core/requests/routes.h"
#include "jobmanager/core/requests/access.h"
#include "jobmanager/core/requests/jobs/control.h"
#include "jobmanager/core/requests/jobs/describe.h"
#include "jobmanager/core/requests/jobs/destroy_jobs.h"
#include "jobmanager/core/requests/jobs/mail.h"
#include "jobmanager/core/requests/jobs/results.h"
#include "jobmanager/core/requests/jobs/submit.h"
#include "jobmanager/core/requests/request.h"
#include "jobmanager/core/requests/transfers/saves.h"
#include "jobmanager/core/requests/transfers/sources.h"
#include "jobmanager/core/requests/users/keys.h"
#include "jobmanager/core/requests/users/revocations.h"
#include "jobmanager/core/requests/users/users.h"
#include "jobmanager/core/requests/workers/failures.h"
#include "jobmanager/core/requests/workers/sessions.h"
#include "jobmanager/core/requests/workers/workers.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/reuse.h"
#include "jobmanager/core/tasks/workers/presence.h"

/* While a commit is slow the open batch grows. Clients are turned away well before workers. */
#define CLIENT_PRESSURE (64 * MIB)
#define WORKER_PRESSURE (512 * MIB)
#define FILL_WEIGHT (64 * KIB)

/* An expired token is let in for a while, only to be told so. */
#define EXPIRED_TOKEN_MEMORY (30 * DAY)

enum {
    FOR_USER = 1 << PB__ROLE__USER,
    FOR_ADMIN = 1 << PB__ROLE__ADMIN,
    FOR_WORKER = 1 << PB__ROLE__WORKER,
    FOR_TASK = 1 << PB__ROLE__TASK,
    FOR_TOKEN = 1 << 4,
    FOR_PEOPLE = FOR_USER | FOR_ADMIN,
};

static const struct route {
    unsigned callers;
    void (*handle)(core_t *core, const request_t *request);
} routes[] = {
    [PB__MESSAGE__BODY_SUBMIT] = {FOR_PEOPLE, on_submit},
    [PB__MESSAGE__BODY_APPEND] = {FOR_PEOPLE | FOR_TASK, on_append},
    [PB__MESSAGE__BODY_DESCRIBE] = {FOR_PEOPLE | FOR_TASK, on_describe},
    [PB__MESSAGE__BODY_LIST_JOBS] = {FOR_PEOPLE | FOR_TASK, on_list_jobs},
    [PB__MESSAGE__BODY_READ_RESULTS] = {FOR_PEOPLE | FOR_TASK | FOR_WORKER, on_read_results},
    [PB__MESSAGE__BODY_READ_ITEMS] = {FOR_PEOPLE | FOR_TASK, on_read_items},
    [PB__MESSAGE__BODY_READ_ATTEMPTS] = {FOR_PEOPLE, on_read_attempts},
    [PB__MESSAGE__BODY_READ_CHECKPOINTS] = {FOR_PEOPLE | FOR_TASK, on_read_checkpoints},
    [PB__MESSAGE__BODY_CONTROL] = {FOR_PEOPLE, on_control},
    [PB__MESSAGE__BODY_DESTROY_JOBS] = {FOR_PEOPLE, on_destroy_jobs},
    [PB__MESSAGE__BODY_QUEUE_CONTROL] = {FOR_ADMIN, on_queue_control},
    [PB__MESSAGE__BODY_WORKER_CONTROL] = {FOR_PEOPLE, on_worker_control},
    [PB__MESSAGE__BODY_LIST_WORKERS] = {FOR_PEOPLE, on_list_workers},
    [PB__MESSAGE__BODY_INVITE] = {FOR_PEOPLE, on_invite},
    [PB__MESSAGE__BODY_JOIN] = {FOR_PEOPLE | FOR_TOKEN | FOR_WORKER, on_join},
    [PB__MESSAGE__BODY_LIST_KEYS] = {FOR_PEOPLE, on_list_keys},
    [PB__MESSAGE__BODY_REVOKE_KEY] = {FOR_PEOPLE, on_revoke_key},
    [PB__MESSAGE__BODY_LIST_USERS] = {FOR_ADMIN, on_list_users},
    [PB__MESSAGE__BODY_REVOKE] = {FOR_ADMIN, on_revoke},
    [PB__MESSAGE__BODY_SEND] = {FOR_PEOPLE | FOR_TASK, on_send},
    [PB__MESSAGE__BODY_RECEIVE] = {FOR_PEOPLE | FOR_TASK, on_receive},
    [PB__MESSAGE__BODY_LIST_USAGE] = {FOR_PEOPLE, on_list_usage},
    [PB__MESSAGE__BODY_ESTIMATE] = {FOR_PEOPLE, on_estimate},
    [PB__MESSAGE__BODY_BACKUP] = {FOR_ADMIN, NULL},
    [PB__MESSAGE__BODY_PUT] = {FOR_PEOPLE | FOR_TASK | FOR_WORKER, NULL},
    [PB__MESSAGE__BODY_GET] = {FOR_PEOPLE | FOR_TASK | FOR_WORKER, NULL},
    [PB__MESSAGE__BODY_TUNNEL] = {FOR_PEOPLE | FOR_WORKER, NULL},
    [PB__MESSAGE__BODY_HELLO] = {FOR_WORKER, on_hello},
    [PB__MESSAGE__BODY_REPORT] = {FOR_WORKER, NULL},
    [PB__MESSAGE__BODY_LOCATE] = {FOR_WORKER, on_locate},
    [PB__MESSAGE__BODY_FAILURE] = {FOR_WORKER, on_failure},
    [PB__MESSAGE__BODY_PULSE] = {FOR_WORKER, NULL},
};

/* Only the keys of borrowed workers end by themselves. */
static bool key_has_ended(const core_t *core, const key_row_t *key)
{
    return key->revoked || (!key->token && key->expires_at && core->now.wall > key->expires_at);
}

int key_check(core_t *core, const curve_key_t *key)
{
    const known_key_t *known = key_find(core, key);

    if (!known ||
        (known->row.token && core->now.wall - EXPIRED_TOKEN_MEMORY > known->row.expires_at))
        return ZAP_UNKNOWN_KEY;
    return key_has_ended(core, &known->row) ? ZAP_REVOKED_KEY : 200;
}

static const char *forbidden_text(const key_row_t *key, unsigned callers)
{
    if (key->token)
        return "a token is good only for joining";
    if (key->role == PB__ROLE__TASK)
        return "a task's credential is good only for messages, results and adding tasks";
    if (key->role == PB__ROLE__WORKER)
        return "this is a worker's key, which cannot act as a user";
    return callers == FOR_WORKER ? "this is a user's key, not a worker's"
                                 : "only an admin may do that";
}

const Pb__Message *request_admit(core_t *core, const sender_t *from, const Pb__Message *message,
                                 request_t *request)
{
    const known_key_t *key = key_find(core, &from->key);
    size_t kind = message->body_case;
    unsigned callers = kind < COUNT_OF(routes) ? routes[kind].callers : 0;

    if (!key || key_has_ended(core, &key->row))
        return refusal_now(core, message, PB__REFUSAL__CAUSE__REVOKED, REVOKED_FORMAT,
                           core->settings.name);
    if (message->version != PROTOCOL_VERSION || !callers)
        return refusal_now(core, message, PB__REFUSAL__CAUSE__VERSION,
                           "%s (jobmanager %s) speaks protocol version %d and does not know this "
                           "request of version %u: upgrade the older side",
                           core->settings.name, SOFTWARE_VERSION, PROTOCOL_VERSION,
                           message->version);
    if (!(callers & (key->row.token ? FOR_TOKEN : 1U << key->row.role)))
        return refusal_now(core, message, PB__REFUSAL__CAUSE__FORBIDDEN, "%s",
                           forbidden_text(&key->row, callers));
    if (callers != FOR_WORKER && message->database && message->database != core->cluster.database)
        return refusal_now(core, message, PB__REFUSAL__CAUSE__RESTORED,
                           "%s was restored from a backup, so its job ids may now mean other jobs",
                           core->settings.name);
    *request = (request_t){from, &key->row, user_find(core, key->row.user), message, NULL};
    if (key->row.role == PB__ROLE__TASK && !ticket_check(core, request))
        return refusal_now(core, message, access_refusal(core, &key->row),
                           "this credential is that of a task's attempt that is not running");
    return refusal_for_unconfirmed(core, message, &key->row);
}

static size_t batch_weight(const batch_t *batch)
{
    return batch->arena.total + batch->count * sizeof *batch->at + batch->fills * FILL_WEIGHT;
}

static const Pb__Message *on_worker_message(core_t *core, const request_t *request, arena_t *arena)
{
    worker_t *worker = worker_at(core, request->from->peer);

    if (request->message->body_case == PB__MESSAGE__BODY_PULSE) {
        if (worker)
            session_on_pulse(core, worker);
        return NULL;
    }
    /* The gap that this leaves makes the worker start a new session, and say it all again. */
    if (batch_weight(core->batch) > WORKER_PRESSURE) {
        if (worker)
            worker_renew_lease(core, worker);
        return NULL;
    }
    arena_adopt(outbox_arena(core), arena);
    if (request->message->body_case == PB__MESSAGE__BODY_REPORT)
        return session_on_report(core, request);
    routes[request->message->body_case].handle(core, request);
    return NULL;
}

const Pb__Message *message_route(core_t *core, const sender_t *from, Pb__Message *message,
                                 arena_t *arena)
{
    request_t request = {from, .message = message};
    const Pb__Message *refusal = request_admit(core, from, message, &request);

    if (refusal && refusal->refusal->cause == PB__REFUSAL__CAUSE__VERSION &&
        message->body_case == PB__MESSAGE__BODY_HELLO)
        failure_on_wrong_version(core, from, message);
    if (refusal)
        return refusal;
    key_note_use(core, &request);

    const struct route *route = &routes[message->body_case];

    if (route->callers == FOR_WORKER)
        return on_worker_message(core, &request, arena);
    if (!request.task_job)
        message->ticket = NULL;
    if (!route->handle)
        return NULL;
    core->active_at = core->now.steady;
    if (disk_is_stuck(core->disk))
        return refusal_for_disk(core, message);
    if (batch_weight(core->batch) > CLIENT_PRESSURE)
        return refusal_now(core, message, PB__REFUSAL__CAUSE__BUSY, "%s is busy",
                           core->settings.name);
    arena_adopt(outbox_arena(core), arena);
    if (request.task_job)
        reuse_on_task_request(core, request.task_job, message);
    route->handle(core, &request);
    return NULL;
}
