#include "client/lib/connection/json.h"

#include "client/lib/connection/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <string.h>

#define MICROSECOND_DIGITS 16 /* of a time since the epoch */

json_t *json_bytes(const void *bytes, size_t size)
{
    arena_t arena = {0};
    json_t *string = json_string(text_to_utf8(&arena, size ? bytes : "", size));

    arena_clear(&arena);
    return string;
}

json_t *json_text(const char *text)
{
    return json_bytes(text, strlen(text));
}

json_t *json_text_or_null(const char *text)
{
    return text[0] ? json_text(text) : json_null();
}

json_t *json_texts(char *const *texts, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_text(texts[i]));
    return list;
}

json_t *json_resources(Pb__Resource *const *resources, size_t count)
{
    json_t *object = json_object();
    arena_t arena = {0};

    for (size_t i = 0; i < count; i++)
        json_put(object, text_to_utf8(&arena, resources[i]->name, strlen(resources[i]->name)),
                 json_integer((json_int_t)resources[i]->count));
    arena_clear(&arena);
    return object;
}

json_t *json_seconds(uint64_t microseconds)
{
    return microseconds ? json_real((double)microseconds / SECOND) : json_null();
}

static int dump_take(const char *text, size_t size, void *to)
{
    bytes_append(to, text, size);
    return 0;
}

void json_write_text(bytes_t *to, const char *text)
{
    json_t *value = text ? json_string(text) ?: json_text(text) : json_null();

    json_dump_callback(value, dump_take, to, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
}

jm_status_t json_deliver(json_t *report, bool ok, char **text)
{
    *text = ok ? json_dumps(report, JSON_REAL_PRECISION(MICROSECOND_DIGITS)) : NULL;
    json_decref(report);
    return error_status(ok && (*text || error_set(FAULT_FAILED, "cannot make the report")));
}

json_t *json_count_or_null(long count)
{
    return count > 0 ? json_integer(count) : json_null();
}
