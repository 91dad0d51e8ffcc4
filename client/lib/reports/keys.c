/* The report of the keys and tokens that a manager knows. */
#include "client/lib/connection/channel.h"
#include "client/lib/reports/report.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

static json_t *key_json(const jm_key_t *key)
{
    json_t *json = json_object();

    json_put(json, "id", json_string(key->id));
    json_put(json, "user", json_string(key->user));
    json_put(json, "role", json_string(jm_role_name(key->role)));
    json_put(json, "token", json_boolean(key->token));
    json_put(json, "state", json_string(key->state));
    json_put(json, "uses", key->token ? json_integer(key->uses) : json_null());
    json_put(json, "host", json_text_or_null(key->host));
    json_put(json, "worker", json_text_or_null(key->worker));
    json_put(json, "made_by", json_text_or_null(key->made_by));
    json_put(json, "made_at", json_seconds(key->made_at));
    json_put(json, "expires_at", json_seconds(key->expires_at));
    json_put(json, "used_at", json_seconds(key->used_at));
    json_put(json, "used_from", json_text_or_null(key->used_from));
    json_put(json, "current", json_boolean(key->current));
    return json;
}

static json_t *keys_json(const void *report)
{
    const jm_keys_report_t *self = report;
    json_t *json = json_array();

    for (size_t i = 0; i < self->count; i++)
        json_array_append_new(json, key_json(&self->keys[i]));
    return json;
}

static const char *id_text(arena_t *arena, ProtobufCBinaryData id)
{
    return sodium_bin2hex(arena_alloc(arena, 2 * id.len + 1), 2 * id.len + 1, id.data, id.len);
}

static jm_key_t key_of(arena_t *arena, const Pb__KeyInfo *key)
{
    return (jm_key_t){.id = id_text(arena, key->id),
                      .user = report_text(arena, key->user),
                      .state = report_text(arena, key->state),
                      .role = (jm_role_t)key->role,
                      .token = key->token,
                      .current = key->is_callers,
                      .uses = key->uses,
                      .host = report_text(arena, key->host),
                      .worker = report_text(arena, key->worker),
                      .made_by = key->made_by.len ? id_text(arena, key->made_by) : "",
                      .used_from = report_text(arena, key->used_from),
                      .made_at = report_seconds(key->made_at),
                      .expires_at = report_seconds(key->expires_at),
                      .used_at = report_seconds(key->used_at)};
}

static int key_order(const void *one, const void *other)
{
    const jm_key_t *a = one, *b = other;

    return strcmp(a->user, b->user) ?: strverscmp(a->worker, b->worker)
                                    ?: (a->made_at > b->made_at) - (a->made_at < b->made_at);
}

jm_status_t jm_get_keys_report(jm_t *jm, jm_keys_report_t **report)
{
    jm_keys_report_t *self = report_new(sizeof *self, keys_json);
    arena_t *arena = report_arena(self);
    VECTOR(jm_key_t) keys = {0};
    ProtobufCBinaryData from = {0};
    const Pb__Keys *page;
    call_t call = {0};

    VECTOR_RESERVE(keys, 1);
    do {
        Pb__ListKeys *list = CALL_BEGIN(&call, LIST_KEYS);

        list->from = from;
        page = CALL_RUN(jm, &call, KEYS);
        for (size_t i = 0; page && i < page->n_keys; i++)
            VECTOR_PUSH(keys, key_of(arena, page->keys[i]));
        from.len = page ? page->more.len : 0;
        from.data = from.len ? arena_copy(arena, page->more.data, from.len) : NULL;
    } while (from.len);
    qsort(keys.at, keys.count, sizeof *keys.at, key_order);
    *self =
        (jm_keys_report_t){arena_copy(arena, keys.at, keys.count * sizeof *keys.at), keys.count};
    *report = report_keep_if(self, page);
    free(keys.at);
    call_clear(&call);
    return error_status(*report);
}

jm_status_t jm_report_keys(jm_t *jm, char **json)
{
    jm_keys_report_t *report;

    jm_get_keys_report(jm, &report);
    return report_deliver(report, json);
}
