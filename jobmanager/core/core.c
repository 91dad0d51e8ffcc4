/* The core's life, and the door that every message passes: version, key, role, then pressure. */
#include "jobmanager/core/answers.h"
#include "jobmanager/core/clients.h"
#include "jobmanager/core/damage.h"
#include "jobmanager/core/dispatch.h"
#include "jobmanager/core/pace.h"
#include "jobmanager/core/revocations.h"
#include "jobmanager/core/sessions.h"
#include "jobmanager/core/tasks.h"

#include <stdlib.h>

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
    [PB__MESSAGE__BODY_CONTROL] = {FOR_PEOPLE, on_control},
    [PB__MESSAGE__BODY_QUEUE_CONTROL] = {FOR_ADMIN, on_queue_control},
    [PB__MESSAGE__BODY_WORKER_CONTROL] = {FOR_PEOPLE, on_worker_control},
    [PB__MESSAGE__BODY_LIST_WORKERS] = {FOR_PEOPLE, on_list_workers},
    [PB__MESSAGE__BODY_INVITE] = {FOR_PEOPLE, on_invite},
    [PB__MESSAGE__BODY_JOIN] = {FOR_PEOPLE | FOR_TOKEN, on_join},
    [PB__MESSAGE__BODY_LIST_USERS] = {FOR_ADMIN, on_list_users},
    [PB__MESSAGE__BODY_REVOKE] = {FOR_ADMIN, on_revoke},
    [PB__MESSAGE__BODY_SEND] = {FOR_PEOPLE | FOR_TASK, on_send},
    [PB__MESSAGE__BODY_RECEIVE] = {FOR_PEOPLE | FOR_TASK, on_receive},
    [PB__MESSAGE__BODY_LIST_USAGE] = {FOR_PEOPLE, on_list_usage},
    [PB__MESSAGE__BODY_ESTIMATE] = {FOR_PEOPLE, on_estimate},
    [PB__MESSAGE__BODY_BACKUP] = {FOR_ADMIN, NULL},
    [PB__MESSAGE__BODY_PUT] = {FOR_PEOPLE | FOR_TASK | FOR_WORKER, NULL},
    [PB__MESSAGE__BODY_GET] = {FOR_PEOPLE | FOR_TASK | FOR_WORKER, NULL},
    [PB__MESSAGE__BODY_HELLO] = {FOR_WORKER, on_hello},
    [PB__MESSAGE__BODY_REPORT] = {FOR_WORKER, NULL},
    [PB__MESSAGE__BODY_PULSE] = {FOR_WORKER, NULL},
};

static void batch_open(core_t *core)
{
    core->batch = mem_zeroed(sizeof *core->batch);
    core->batch_serial++;
}

core_t *core_new(const core_settings_t *settings)
{
    core_t *core = mem_zeroed(sizeof *core);

    core_configure(core, settings);
    core->status = WIRE_NEW(&core->status_arena, node_status);
    TAILQ_INIT(&core->touched);
    TAILQ_INIT(&core->active_users);
    for (int list = 0; list < WORKER_LISTS; list++)
        TAILQ_INIT(&core->lists[list]);
    batch_open(core);
    return core;
}

void core_destroy(core_t **self)
{
    core_t *core = *self;
    job_t *job;

    if (!core)
        return;
    RB_FOREACH (job, job_ids, &core->jobs)
        waiters_refuse(core, job, NULL, PB__REFUSAL__CAUSE__BUSY, "");
    state_free(core);
    batch_destroy(&core->batch);
    arena_clear(&core->status_arena);
    arena_clear(&core->reply_arena);
    arena_clear(&core->settings_arena);
    free(core);
    *self = NULL;
}

static void counts_keep(arena_t *arena, named_counts_t *counts)
{
    named_count_t *kept = arena_copy(arena, counts->at, counts->count * sizeof *kept);

    for (size_t i = 0; i < counts->count; i++)
        kept[i].name = arena_string(arena, kept[i].name);
    counts->at = kept;
}

void core_configure(core_t *core, const core_settings_t *settings)
{
    arena_t *arena = &core->settings_arena;

    arena_clear(arena);
    core->settings = *settings;
    core->settings.name = arena_string(arena, settings->name);
    core->settings.usage_half_life = settings->usage_half_life ?: DAY;
    counts_keep(arena, &core->settings.shares);
    counts_keep(arena, &core->settings.user_slots);
    counts_keep(arena, &core->settings.resources);
    for (size_t i = 0; i < core->users.count; i++)
        user_configure(core, core->users.at[i]);
    core->offer = true;
}

void core_start(core_t *core, moment_t now)
{
    job_t *job;

    core->now = now;
    core->started_at = core->active_at = now.steady;
    for (size_t i = 0; i < core->workers.count; i++)
        if (core->workers.at[i]->row.presence == WORKER_PRESENT)
            session_renew_lease(core, core->workers.at[i]);
    RB_FOREACH (job, job_ids, &core->jobs) {
        recovery_check(core, job);
        job->asked_at = now.steady;
        job->reconsider = true;
        if (!job_succeeded(job)) /* only the widest item is stored */
            widths_note_items(job, (range_t){1, job->row.total}, job->row.widest_item);
        pace_begin(core, job);
        verdicts_recover(core, job);
    }
}

void core_set_time(core_t *core, moment_t now)
{
    alarm_t *alarm;

    core->deaf_time += disk_is_stuck(core->disk) ? now.steady - core->now.steady : 0;
    core->now = now;
    while ((alarm = RB_MIN(alarm_tree, &core->alarms)) && alarm->at <= now.steady) {
        alarm_clear(core, alarm);
        alarm->ring(core, alarm);
    }
}

int64_t core_deadline(const core_t *core)
{
    const alarm_t *alarm = RB_MIN(alarm_tree, (struct alarm_tree *)&core->alarms);

    return alarm ? alarm->at : NEVER;
}

/* Only the keys of borrowed workers end by themselves. */
static bool key_has_ended(const core_t *core, const key_row_t *key)
{
    return key->revoked || (!key->token && key->expires_at && core->now.wall > key->expires_at);
}

int core_check_key(core_t *core, const curve_key_t *key)
{
    const known_key_t *known = key_find(core, key);

    if (!known ||
        (known->row.token && core->now.wall - EXPIRED_TOKEN_MEMORY > known->row.expires_at))
        return ZAP_UNKNOWN_KEY;
    return key_has_ended(core, &known->row) ? ZAP_REVOKED_KEY : 200;
}

const Pb__Message *refusal_for_disk(core_t *core, const Pb__Message *of)
{
    const disk_words_t *words = disk_words(core->disk);
    Pb__Refusal__Cause cause = PB__REFUSAL__CAUSE__FAILED;
    Pb__Message__BodyCase kind = of->body_case;

    /* A program that is following or feeding its job asks again, and so rides through. */
    if (disk_is_full(core->disk))
        cause = PB__REFUSAL__CAUSE__DISK_FULL;
    else if ((kind == PB__MESSAGE__BODY_DESCRIBE && of->describe->wait) ||
             (kind == PB__MESSAGE__BODY_READ_RESULTS && of->read_results->wait) || of->ticket ||
             kind == PB__MESSAGE__BODY_RECEIVE || kind == PB__MESSAGE__BODY_APPEND ||
             kind == PB__MESSAGE__BODY_JOIN)
        cause = PB__REFUSAL__CAUSE__BUSY;
    return refusal_now(core, of, cause, "the %s of manager '%s' is %s: %s", words->subject,
                       core->settings.name, words->problem, words->advice);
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
        return refusal_now(core, message, PB__REFUSAL__CAUSE__REVOKED,
                           "%s has revoked this key: ask its admin for a new invitation",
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
        return refusal_now(core, message, PB__REFUSAL__CAUSE__FORBIDDEN,
                           "this credential is that of a task's attempt that is not running");
    return refusal_for_doubt(core, message, &key->row);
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
            session_renew_lease(core, worker);
        return NULL;
    }
    arena_adopt(outbox_arena(core), arena);
    if (request->message->body_case == PB__MESSAGE__BODY_REPORT)
        return session_on_report(core, request);
    on_hello(core, request);
    return NULL;
}

const Pb__Message *core_on_message(core_t *core, const sender_t *from, Pb__Message *message,
                                   arena_t *arena)
{
    request_t request = {from, .message = message};
    const Pb__Message *refusal = request_admit(core, from, message, &request);

    if (refusal)
        return refusal;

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
    route->handle(core, &request);
    return NULL;
}

batch_t *core_take_batch(core_t *core)
{
    jobs_settle(core);
    dispatch(core);
    preemption_watch(core);
    jobs_settle(core);

    batch_t *batch = core->batch;

    if (batch->count == 0 && batch->notices.count == 0 && !batch->revocations.len) {
        arena_clear(&batch->arena);
        return NULL;
    }
    batch_open(core);
    return batch;
}

void core_on_committed(core_t *core, const batch_t *batch, int64_t took)
{
    if (batch->records)
        core->commit_time = (3 * core->commit_time + took) / 4;
    for (size_t i = 0; i < batch->count; i++) {
        const outgoing_t *outgoing = batch->at[i].outgoing;

        if (outgoing && outgoing_met_damage(outgoing))
            damage_contain(core, outgoing);
        else if (outgoing && outgoing->fill & FILL_UNSUCCESSFUL)
            retry_continue(core, outgoing);
    }
}

void core_on_disk(core_t *core, disk_t disk, uint64_t free_bytes)
{
    if (disk == DISK_FULL && core->disk != DISK_FULL)
        clients_on_disk_full(core);
    core->offer |= disk != core->disk;
    core->disk = disk;
    core->disk_free = free_bytes;
}

void core_set_status(core_t *core, const Pb__NodeStatus *status)
{
    arena_clear(&core->status_arena);
    core->status = wire_copy(&core->status_arena, status);
}

core_summary_t core_summary(const core_t *core)
{
    return (core_summary_t){
        .workers = core->connected,
        .slots = core->connected_slots,
        .busy = core->running,
        .working = core->leased || (!RB_EMPTY(&core->ready_queues) && !core->cluster.paused),
        .paused = core->cluster.paused,
        .active_at = core->active_at,
    };
}
