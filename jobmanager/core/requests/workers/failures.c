#include "jobmanager/core/requests/workers/failures.h"
#include "jobmanager/core/requests/workers/sessions.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/workers/forgetting.h"
#include "jobmanager/core/tasks/workers/worker_log.h"

#include <string.h>

/* A service manager may start it again each second. */
#define REPEAT_INTERVAL MINUTE

/* The rest of what a worker with wrong settings says of itself cannot be relied on. */
static void version_note(core_t *core, worker_t *worker, const char *version)
{
    arena_t *arena = outbox_arena(core);
    worker_row_t row = worker->row;
    Pb__NodeStatus *node =
        wire_decode_as(arena, &pb__node_status__descriptor, row.node.data, row.node.len);

    if (!node || strcmp(node->software, version) == 0)
        return;
    node->software = (char *)version;
    row.node.data = arena_alloc(arena, pb__node_status__get_packed_size(node));
    row.node.len = pb__node_status__pack(node, row.node.data);
    arena_clear(&worker->node_arena);
    worker->node = NULL;
    worker_record(core, row);
}

static bool node_valid(const Pb__NodeStatus *node)
{
    return node && *node->name && strlen(node->name) <= NAME_LIMIT &&
           strlen(node->host) <= NAME_LIMIT && strlen(node->software) <= NAME_LIMIT;
}

static void failure_record(core_t *core, const key_row_t *key, Pb__Failure failure)
{
    const Pb__NodeStatus *node = failure.node;
    uint32_t scope = user_scope(user_find(core, key->user));
    const worker_t *known = node_valid(node) ? worker_named(core, node->name, scope) : NULL;

    if (!known && (!node_valid(node) || !workers_have_room(core, scope)))
        return;

    worker_row_t row = known ? known->row
                             : (worker_row_t){.id = (uint32_t)core->workers.count + 1,
                                              .name = node->name,
                                              .scope = scope,
                                              .failure = "",
                                              .host = "",
                                              .presence = WORKER_STOPPED,
                                              .left_at = core->now.wall};
    bool is_another = known && (known->peer || (row.presence == WORKER_PRESENT &&
                                                memcmp(&row.key, &key->key, KEY_SIZE) != 0));

    if (is_another)
        failure.text = arena_format(outbox_arena(core), "another workerd of this name, on %s: %s",
                                    node->host, failure.text);
    if (known && row.failing != is_another && strcmp(row.failure, failure.text) == 0 &&
        core->now.wall - row.failed_at < REPEAT_INTERVAL)
        return;
    if (!is_another) {
        row.key = key->key;
        row.host = node->host;
        row.failing = true;
        row.forgotten = false;
    }
    worker_row_note_failure(core, &row, &failure);
    worker_record(core, row);
    outbox_notice(core, true, "worker %s cannot run: %s", row.name, row.failure);
    outbox_raise(core, EVENT_WORKER_FAULTY, NULL);
    if (!is_another)
        version_note(core, worker_find(core, row.id), node->software);
    forgetting_expect(core, worker_find(core, row.id));
}

void on_failure(core_t *core, const request_t *request)
{
    failure_record(core, request->key, *request->message->failure);
    outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_DONE);
}

void failure_on_wrong_version(core_t *core, const sender_t *from, const Pb__Message *message)
{
    const key_row_t *key = &key_find(core, &from->key)->row;
    Pb__Failure failure = PB__FAILURE__INIT;

    if (key->token || key->role != PB__ROLE__WORKER || disk_is_stuck(core->disk))
        return;
    failure.node = message->hello->node;
    failure.text = arena_format(outbox_arena(core),
                                "it speaks protocol version %u and the manager %d: upgrade the %s",
                                message->version, PROTOCOL_VERSION,
                                message->version < PROTOCOL_VERSION ? "worker" : "manager");
    failure_record(core, key, failure);
}
