/* The signed list of revoked keys lies beside the database and with every worker. After a restore
 * the backup's keys are in doubt, and get nothing done, until such lists have been heard. */
#include "jobmanager/core/revocations.h"
#include "common/task/ticket.h"
#include "jobmanager/core/dispatch.h"

#include <string.h>

/* Workers that are up come back within seconds of each other, and the first may be a revoked one.
 */
#define WAIT_FOR_OTHERS (10 * SECOND)

#define LISTED_KEYS_LIMIT (PAGE_BYTES / KEY_SIZE)
#define FIRST_USER 1

bool key_is_doubted(const core_t *core, const key_row_t *key)
{
    return core->doubting && key->confirmed_in != core->cluster.database && !key->revoked &&
           key->role != PB__ROLE__TASK;
}

const Pb__Message *refusal_for_doubt(core_t *core, const Pb__Message *of, const key_row_t *key)
{
    bool soon =
        core->confirmation.serial || core->now.steady - core->started_at < 2 * WAIT_FOR_OTHERS;

    /* A worker has to get in to be heard, and a key that joins inherits the doubt. */
    if (!key_is_doubted(core, key) || of->body_case == PB__MESSAGE__BODY_HELLO ||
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

        if (key->row.revoked && !expired && list->count / KEY_SIZE < LISTED_KEYS_LIMIT)
            bytes_append(list, &key->row.key, KEY_SIZE);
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
    const bytes_t *list = &core->revocations;

    return (ProtobufCBinaryData){list->count,
                                 arena_copy(outbox_arena(core), list->at, list->count)};
}

static void list_send(core_t *core, const worker_t *worker, ProtobufCBinaryData list)
{
    if (list.len > TICKET_PROOF_SIZE)
        outbox_outgoing(core, (reply_to_t){.peer = worker->peer}, PB__MESSAGE__BODY_REVOCATIONS)
            ->message->revocations->list = list;
}

void revocations_publish(core_t *core)
{
    worker_t *worker;

    list_make(core);

    ProtobufCBinaryData list = list_copy(core);

    RB_FOREACH (worker, worker_peers, &core->worker_peers)
        list_send(core, worker, list);

    /* The one in a state folder is taken to be complete. */
    if (!core->doubting)
        core->batch->revocations = list;
}

/* A person's key or a token is revoked only along with all of that user's, which by now may have
 * let further keys in. One that joined after the backup is kept, so that it cannot join again. */
static bool key_recall(core_t *core, const uint8_t *bytes)
{
    key_row_t row = {.user = FIRST_USER, .role = PB__ROLE__WORKER, .revoked = true};

    memcpy(&row.key, bytes, KEY_SIZE);

    const known_key_t *key = key_find(core, &row.key);

    if (key ? key->row.revoked : core->users.count == 0)
        return false;
    if (!key)
        key_record(core, row);
    else if (key->row.token || key->row.role <= PB__ROLE__ADMIN)
        user_revoke(core, user_find(core, key->row.user), key_is_doubted(core, &key->row));
    else
        key_revoke(core, key);
    return true;
}

bool core_recall_revocations(core_t *core, ProtobufCBinaryData list)
{
    size_t news = 0;

    if (!list_is_ours(core, list))
        return false;
    for (size_t at = 0; at + KEY_SIZE <= list.len - TICKET_PROOF_SIZE; at += KEY_SIZE)
        news += key_recall(core, list.data + at);
    if (news) {
        outbox_notice(core, false, "revoked again the keys that were revoked after the backup");
        revocations_publish(core);
        revoked_workers_expel(core);
    }
    return true;
}

bool core_find_unconfirmed_keys(core_t *core)
{
    known_key_t *key;
    bool any = false;

    core->doubting = true;
    RB_FOREACH (key, key_tree, &core->keys) {
        if (!key->row.confirmed_in)
            key_record(core, key->row);
        any |= key_is_doubted(core, &key->row);
    }
    core->doubting = any;
    revocations_publish(core);
    return any;
}

void core_confirm_keys(core_t *core, const char *by)
{
    known_key_t *key;
    worker_t *worker;

    if (!core->doubting)
        return;
    RB_FOREACH (key, key_tree, &core->keys) {
        key_row_t row = key->row;

        row.confirmed_in = core->cluster.database;
        if (key_is_doubted(core, &key->row))
            key_record(core, row);
    }
    core->doubting = false;
    alarm_clear(core, &core->confirmation);
    revocations_publish(core);
    RB_FOREACH (worker, worker_peers, &core->worker_peers) {
        worker->doubted = false;
        worker_reconsider(core, worker);
    }
    core->offer = true;
    outbox_notice(core, false, "the backup's other keys are admitted, on the word of %s", by);
}

static void on_waited(core_t *core, alarm_t *alarm)
{
    (void)alarm;
    core_confirm_keys(core, "the workers that have come back");
}

bool revocations_hear(core_t *core, const request_t *request)
{
    bool knows = core_recall_revocations(core, request->message->hello->revocations);

    if (request->key->revoked)
        return false;
    if (core->doubting && !core->confirmation.serial &&
        (knows || key_is_doubted(core, request->key)))
        alarm_set(core, &core->confirmation, core->now.steady + WAIT_FOR_OTHERS, on_waited);
    return true;
}

static bool workers_are_all_back(core_t *core)
{
    for (size_t i = 0; i < core->workers.count; i++) {
        const known_key_t *key = key_find(core, &core->workers.at[i]->row.key);

        if (!core->workers.at[i]->peer && key && !key->row.revoked)
            return false;
    }
    return true;
}

void revocations_on_session(core_t *core, worker_t *worker)
{
    worker->doubted = key_is_doubted(core, &key_find(core, &worker->row.key)->row);
    if (core->revocations.count)
        list_send(core, worker, list_copy(core));
    if (core->confirmation.serial && workers_are_all_back(core))
        core_confirm_keys(core, "its workers");
}
