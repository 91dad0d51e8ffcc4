#include "jobmanager/core/requests/users/keys.h"
#include "jobmanager/core/requests/users/revocations.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"

#include <string.h>

#define KEYS_PER_PAGE 1024

static known_key_t *key_from(core_t *core, const uint8_t *id)
{
    known_key_t probe = {0};

    memcpy(&probe.row.key, id, KEY_ID_SIZE);
    return RB_NFIND(key_tree, &core->keys, &probe);
}

static known_key_t *key_with_id(core_t *core, const uint8_t *id)
{
    known_key_t *key = key_from(core, id);

    return key && memcmp(&key->row.key, id, KEY_ID_SIZE) == 0 ? key : NULL;
}

static bool key_is_open_to(const known_key_t *key, const request_t *request)
{
    return key->row.role != PB__ROLE__TASK &&
           (request->key->role == PB__ROLE__ADMIN || key->row.user == request->key->user);
}

static ProtobufCBinaryData id_of(arena_t *arena, const known_key_t *key)
{
    return key ? (ProtobufCBinaryData){KEY_ID_SIZE, arena_copy(arena, &key->row.key, KEY_ID_SIZE)}
               : (ProtobufCBinaryData){0};
}

static char *key_state(const core_t *core, const key_row_t *key)
{
    if (key->revoked)
        return "revoked";
    if (key->token && key->uses == 0)
        return "used";
    return key->expires_at && core->now.wall > key->expires_at ? "expired" : "valid";
}

static Pb__KeyInfo *key_describe(core_t *core, const request_t *request, const known_key_t *key)
{
    arena_t *arena = outbox_arena(core);
    Pb__KeyInfo *info = WIRE_NEW(arena, key_info);
    const key_row_t *row = &key->row;

    info->id = id_of(arena, key);
    info->made_by = id_of(arena, key_find(core, &row->made_by));
    info->user = arena_string(arena, user_find(core, row->user)->row.name);
    info->role = row->role;
    info->token = row->token;
    info->state = key_state(core, row);
    info->uses = row->uses;
    info->host = arena_string(arena, row->host);
    info->made_at = (uint64_t)row->made_at;
    info->expires_at = (uint64_t)row->expires_at;
    info->used_at = (uint64_t)row->used_at;
    info->used_from = arena_string(arena, row->used_from);
    info->is_callers = row == request->key;
    if (key->worker && memcmp(&key->worker->row.key, &row->key, KEY_SIZE) == 0)
        info->worker = arena_string(arena, key->worker->row.name);
    return info;
}

void on_list_keys(core_t *core, const request_t *request)
{
    ProtobufCBinaryData from = request->message->list_keys->from;
    Pb__Keys *page = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_KEYS);
    known_key_t *key =
        from.len == KEY_ID_SIZE ? key_from(core, from.data) : RB_MIN(key_tree, &core->keys);

    page->keys = arena_alloc(outbox_arena(core), KEYS_PER_PAGE * sizeof(Pb__KeyInfo *));
    for (; key && !page->more.len; key = RB_NEXT(key_tree, &core->keys, key)) {
        if (!key_is_open_to(key, request))
            continue;
        if (page->n_keys == KEYS_PER_PAGE)
            page->more = id_of(outbox_arena(core), key);
        else
            page->keys[page->n_keys++] = key_describe(core, request, key);
    }
}

void on_revoke_key(core_t *core, const request_t *request)
{
    ProtobufCBinaryData id = request->message->revoke_key->id;
    const known_key_t *key = id.len == KEY_ID_SIZE ? key_with_id(core, id.data) : NULL;

    if (!key || !key_is_open_to(key, request)) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__NOT_FOUND,
                      "no key%s has that id: see 'jm keys'",
                      request->key->role == PB__ROLE__ADMIN ? "" : " of yours");
        return;
    }
    if (&key->row == request->key) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "that is the key that you are using: revoke it from another");
        return;
    }
    key_revoke_alone(core, key);
    revocations_enforce(core);
    outbox_notice(core, false, "%s revoked a key of %s", request->user->row.name,
                  user_find(core, key->row.user)->row.name);
    outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_DONE);
}

/* Seldom, since it makes the request wait for the disk. Two machines may take turns with one key.
 */
void key_note_use(core_t *core, const request_t *request)
{
    key_row_t row = *request->key;
    bool has_moved = strcmp(row.used_from, request->from->address) != 0;

    if (row.role == PB__ROLE__TASK || core->disk != DISK_FINE ||
        core->now.wall - row.used_at < (has_moved ? MINUTE : HOUR))
        return;
    row.used_at = core->now.wall;
    row.used_from = (char *)request->from->address;
    key_record(core, row);
}
