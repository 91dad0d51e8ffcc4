/* The signed list of revoked keys lies beside the database and with every worker. After a restore
 * the backup's keys are unconfirmed, and get nothing done, until such lists have been heard. */
#include "jobmanager/core/requests/users/revocations.h"
#include "common/task/ticket.h"
#include "jobmanager/core/requests/jobs/waiters.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/wakeups.h"
#include "jobmanager/core/tasks/job_stop.h"
#include "jobmanager/core/tasks/workers/presence.h"

#include <stdlib.h>
#include <string.h>

/* Workers that are up come back within seconds of each other, and the first may be a revoked one.
 */
#define WAIT_FOR_OTHERS (10 * SECOND)

#define ENTRY_SIZE (KEY_SIZE + 1)
#define LISTED_KEYS_LIMIT (PAGE_BYTES / ENTRY_SIZE)
#define FIRST_USER 1

bool key_is_unconfirmed(const core_t *core, const key_row_t *key)
{
    return core->confirming_keys && key->confirmed_in != core->cluster.database && !key->revoked &&
           key->role != PB__ROLE__TASK;
}

const Pb__Message *refusal_for_unconfirmed(core_t *core, const Pb__Message *of,
                                           const key_row_t *key)
{
    bool soon =
        core->confirmation.serial || core->now.steady - core->started_at < 2 * WAIT_FOR_OTHERS;

    /* A worker has to get in to be heard, and a key that joins is unconfirmed too. */
    if (!key_is_unconfirmed(core, key) || of->body_case == PB__MESSAGE__BODY_HELLO ||
        of->body_case == PB__MESSAGE__BODY_REPORT || of->body_case == PB__MESSAGE__BODY_PULSE ||
        of->body_case == PB__MESSAGE__BODY_JOIN)
        return NULL;
    return refusal_now(core, of, soon ? PB__REFUSAL__CAUSE__BUSY : PB__REFUSAL__CAUSE__FORBIDDEN,
                       "%s was restored, and waits for a worker to tell it which keys were revoked "
                       "since the backup: start one, or run 'jm users --confirm' on the manager",
                       core->settings.name);
}

static void list_make(core_t *core)
{
    curve_key_t secret = secret_derive(&core->settings.secret, 'r', 0, 0);
    bytes_t *list = &core->revocations;
    known_key_t *key;

    list->count = 0;
    VECTOR_RESERVE(*list, 1);
    RB_FOREACH (key, key_tree, &core->keys) {
        bool expired = key->row.expires_at && key->row.expires_at < core->now.wall;

        if (key->row.revoked && !expired && list->count / ENTRY_SIZE < LISTED_KEYS_LIMIT) {
            bytes_append(list, &key->row.key, KEY_SIZE);
            VECTOR_PUSH(*list, key->row.revoked_alone);
        }
    }

    ticket_proof_t mac = ticket_sign(&secret, list->at, list->count);

    bytes_append(list, mac.bytes, sizeof mac.bytes);
}

static bool list_is_ours(const core_t *core, ProtobufCBinaryData list)
{
    curve_key_t secret = secret_derive(&core->settings.secret, 'r', 0, 0);
    size_t size = list.len - TICKET_PROOF_SIZE;

    return list.len >= TICKET_PROOF_SIZE &&
           ticket_signature_holds(&secret, list.data, size, list.data + size);
}

static ProtobufCBinaryData list_copy(core_t *core)
{
    return outbox_bytes(core, core->revocations.at, core->revocations.count);
}

static void list_send(core_t *core, const worker_t *worker, ProtobufCBinaryData list)
{
    if (list.len > TICKET_PROOF_SIZE)
        outbox_outgoing(core, (reply_to_t){.peer = worker->peer}, PB__MESSAGE__BODY_REVOCATIONS)
            ->message->revocations->list = list;
}

static void revocations_publish(core_t *core)
{
    worker_t *worker;

    list_make(core);

    ProtobufCBinaryData list = list_copy(core);

    RB_FOREACH (worker, worker_peers, &core->worker_peers)
        list_send(core, worker, list);

    /* The one in a state folder is taken to be complete. */
    if (!core->confirming_keys)
        core->batch->revocations = list;
}

static void key_revoke(core_t *core, const known_key_t *key, bool alone)
{
    key_row_t row = key->row;

    row.revoked = true;
    row.revoked_alone = alone;
    key_record(core, row);
}

/* People and shared workers that it let in are the lab's, and stay. */
static bool key_goes_with_maker(core_t *core, const key_row_t *key)
{
    return key->token || (key->role == PB__ROLE__WORKER && !user_find(core, key->user)->row.pool);
}

static int key_compare(const void *one, const void *other)
{
    return memcmp(one, other, KEY_SIZE);
}

/* One pass over the keys for each generation. */
static void dependent_keys_revoke(core_t *core, const curve_key_t *first)
{
    VECTOR(curve_key_t) revoked = {0};
    known_key_t *key;

    VECTOR_PUSH(revoked, *first);
    for (size_t from = 0, to; from < (to = revoked.count); from = to) {
        qsort(revoked.at + from, to - from, sizeof *revoked.at, key_compare);
        RB_FOREACH (key, key_tree, &core->keys)
            if (!key->row.revoked && key_goes_with_maker(core, &key->row) &&
                bsearch(&key->row.made_by, revoked.at + from, to - from, sizeof *revoked.at,
                        key_compare)) {
                key_revoke(core, key, true);
                VECTOR_PUSH(revoked, key->row.key);
            }
    }
    free(revoked.at);
}

static void user_waiters_refuse(core_t *core, user_t *user, Pb__Refusal__Cause cause,
                                const char *why)
{
    job_t *job;

    RB_FOREACH (job, job_ids, &core->jobs)
        waiters_refuse(core, job, user, cause, why);
}

void key_revoke_alone(core_t *core, const known_key_t *key)
{
    key_revoke(core, key, true);
    dependent_keys_revoke(core, &key->row.key);

    /* They all ask again, and those with that key are then refused. */
    user_waiters_refuse(core, user_find(core, key->row.user), PB__REFUSAL__CAUSE__BUSY, "");
}

char *revoked_text(core_t *core)
{
    return arena_format(outbox_arena(core), REVOKED_FORMAT, core->settings.name);
}

static void revoked_workers_expel(core_t *core)
{
    for (size_t i = 0; i < core->workers.count; i++) {
        worker_t *worker = core->workers.at[i];

        if (!worker_is_revoked(core, worker))
            continue;
        if (worker->peer)
            outbox_refuse(core, (reply_to_t){.peer = worker->peer}, PB__REFUSAL__CAUSE__REVOKED,
                          "%s", revoked_text(core));
        worker_leave(core, worker, WORKER_LOST,
                     arena_format(outbox_arena(core), "worker %s was revoked", worker->row.name));
    }
}

void revocations_enforce(core_t *core)
{
    revocations_publish(core);
    revoked_workers_expel(core);
}

/* Their code stops running on other people's machines; an admin's `jm retry` resumes it. */
void user_revoke(core_t *core, user_t *user, bool only_unconfirmed)
{
    const known_key_t *key;
    job_t *job;

    LIST_FOREACH (key, &user->keys, of_user)
        if (!only_unconfirmed || key_is_unconfirmed(core, &key->row))
            key_revoke(core, key, false);
    user_waiters_refuse(core, user, PB__REFUSAL__CAUSE__REVOKED, revoked_text(core));
    RB_FOREACH (job, job_ids, &core->jobs)
        if (job->owner == user->row.id)
            job_stop(core, job, STOP_CANCELLED);
}

/* A person's key or a token that went with all of its user's takes those again, which by now may
 * have let further keys in. One that joined after the backup is kept, so that it cannot join again.
 */
static bool key_revoke_again(core_t *core, const uint8_t *bytes)
{
    key_row_t row = {.user = FIRST_USER,
                     .role = PB__ROLE__WORKER,
                     .revoked = true,
                     .revoked_alone = bytes[KEY_SIZE]};

    memcpy(&row.key, bytes, KEY_SIZE);

    const known_key_t *key = key_find(core, &row.key);

    if (key ? key->row.revoked : core->users.count == 0)
        return false;
    if (!key)
        key_record(core, row);
    else if (row.revoked_alone)
        key_revoke_alone(core, key);
    else if (key->row.token || key->row.role <= PB__ROLE__ADMIN)
        user_revoke(core, user_find(core, key->row.user), key_is_unconfirmed(core, &key->row));
    else
        key_revoke(core, key, false);
    return true;
}

bool revocations_apply(core_t *core, ProtobufCBinaryData list)
{
    size_t news = 0;

    if (!list_is_ours(core, list))
        return false;
    for (size_t at = 0; at + ENTRY_SIZE <= list.len - TICKET_PROOF_SIZE; at += ENTRY_SIZE)
        news += key_revoke_again(core, list.data + at);
    if (news) {
        outbox_notice(core, false, "revoked again the keys that were revoked after the backup");
        revocations_enforce(core);
    }
    return true;
}

bool keys_find_unconfirmed(core_t *core)
{
    known_key_t *key;
    bool any = false;

    core->confirming_keys = true;
    RB_FOREACH (key, key_tree, &core->keys) {
        if (!key->row.confirmed_in)
            key_record(core, key->row);
        any |= key_is_unconfirmed(core, &key->row);
    }
    core->confirming_keys = any;
    revocations_publish(core);
    return any;
}

void keys_confirm(core_t *core, const char *by)
{
    known_key_t *key;
    worker_t *worker;

    if (!core->confirming_keys)
        return;
    RB_FOREACH (key, key_tree, &core->keys) {
        key_row_t row = key->row;

        row.confirmed_in = core->cluster.database;
        if (key_is_unconfirmed(core, &key->row))
            key_record(core, row);
    }
    core->confirming_keys = false;
    alarm_clear(core, &core->confirmation);
    revocations_publish(core);
    RB_FOREACH (worker, worker_peers, &core->worker_peers) {
        worker->key_unconfirmed = false;
        wake_scheduler(core, (wakeup_t){.reason = WAKE_WORKER_CHANGED, .worker = worker});
    }
    wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
    outbox_notice(core, false, "the backup's other keys are admitted, on the word of %s", by);
}

static void on_waited(core_t *core, alarm_t *alarm)
{
    (void)alarm;
    keys_confirm(core, "the workers that have come back");
}

bool revocations_hear(core_t *core, const request_t *request)
{
    bool knows = revocations_apply(core, request->message->hello->revocations);

    if (request->key->revoked)
        return false;
    if (core->confirming_keys && !core->confirmation.serial &&
        (knows || key_is_unconfirmed(core, request->key)))
        alarm_set(core, &core->confirmation, core->now.steady + WAIT_FOR_OTHERS, on_waited);
    return true;
}

static bool workers_are_all_back(core_t *core)
{
    for (size_t i = 0; i < core->workers.count; i++) {
        const known_key_t *key = key_find(core, &core->workers.at[i]->row.key);

        if (!core->workers.at[i]->peer && !core->workers.at[i]->row.forgotten && key &&
            !key->row.revoked)
            return false;
    }
    return true;
}

void revocations_on_session(core_t *core, worker_t *worker)
{
    worker->key_unconfirmed = key_is_unconfirmed(core, &key_find(core, &worker->row.key)->row);
    if (core->revocations.count)
        list_send(core, worker, list_copy(core));
    if (core->confirmation.serial && workers_are_all_back(core))
        keys_confirm(core, "its workers");
}
