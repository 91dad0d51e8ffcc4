#include "client/lib/connection/json.h"

#include "client/lib/connection/error.h"
#include "common/base/text.h"

#include <string.h>

#define MICROSECOND_DIGITS 16 /* of a time since the epoch */

json_t *json_text_or_null(const char *text)
{
    return text[0] ? json_string(text) : json_null();
}

json_t *json_count_or_null(uint64_t count)
{
    return (json_int_t)count > 0 ? json_integer((json_int_t)count) : json_null();
}

json_t *json_seconds(double seconds)
{
    return seconds > 0 ? json_real(seconds) : json_null();
}

json_t *json_texts(jm_texts_t texts)
{
    json_t *list = json_array();

    for (size_t i = 0; i < texts.count; i++)
        json_array_append_new(list, json_string(texts.at[i]));
    return list;
}

json_t *json_resources(jm_resources_t resources)
{
    json_t *object = json_object();

    for (size_t i = 0; i < resources.count; i++)
        json_put(object, resources.at[i].name, json_integer((json_int_t)resources.at[i].count));
    return object;
}

static int dump_take(const char *text, size_t size, void *to)
{
    bytes_append(to, text, size);
    return 0;
}

void json_write_text(bytes_t *to, const char *text)
{
    arena_t arena = {0};
    json_t *value = text ? json_string(text) : json_null();

    if (text && !value)
        value = json_string(text_to_utf8(&arena, text, strlen(text)));
    json_dump_callback(value, dump_take, to, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
    arena_clear(&arena);
}

jm_status_t json_deliver(json_t *value, char **text)
{
    *text = json_dumps(value, JSON_REAL_PRECISION(MICROSECOND_DIGITS));
    json_decref(value);
    return error_status(*text || error_set(FAULT_FAILED, "cannot make the report"));
}
