/* A profile is a JSON object. A default is a string, number or boolean, or a list of those. */
#include "common/config/profile.h"

#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROFILE_LIMIT MIB

static json_t *document_parse(const char *path, const char *text, fault_t *fault)
{
    json_error_t error;

    json_t *document = json_loads(text_after_bom(text), JSON_REJECT_DUPLICATES, &error);

    if (json_is_object(document))
        return document;
    /* jansson's own words quote the text near the error, which may be a key. */
    fault_record(fault, FAULT_INPUT, "%s:%d: this is not a profile, which is a JSON object", path,
                 MAX(error.line, 1));
    json_decref(document);
    return NULL;
}

static json_t *document_read(const char *path, fault_t *fault)
{
    bytes_t text = {0};
    json_t *document = fs_read_file(path, PROFILE_LIMIT, &text, fault)
                           ? document_parse(path, (const char *)text.at, fault)
                           : NULL;

    free(text.at);
    return document;
}

static json_t *document_read_if_there(const char *path, fault_t *fault)
{
    return access(path, F_OK) == 0 ? document_read(path, fault) : json_object();
}

/* Also releases the document. */
static bool document_write(const char *path, json_t *document, fault_t *fault)
{
    char *text = json_dumps(document, JSON_INDENT(2));
    char *line = text ? mem_format("%s\n", text) : NULL;
    bool written =
        line ? fs_replace_file(path, line, strlen(line), 0600, fault)
             : fault_set(fault, FAULT_INPUT,
                         "cannot write '%s': a name, path or value in it is not UTF-8", path);

    free(line);
    free(text);
    json_decref(document);
    return written;
}

static bool text_take(const json_t *document, const char *field, char *out, size_t size)
{
    const char *text = json_string_value(json_object_get(document, field));

    if (!text || strlen(text) >= size)
        return false;
    memcpy(out, text, strlen(text) + 1);
    return true;
}

static bool key_take(const json_t *document, const char *field, curve_key_t *key)
{
    char text[KEY_TEXT_SIZE];

    return text_take(document, field, text, sizeof text) && key_parse(text, key);
}

/* NULL, or the first field that is wrong. */
static const char *fields_take(const json_t *document, profile_t *profile)
{
    curve_key_t secret;

    if (!text_take(document, "manager", profile->manager, sizeof profile->manager))
        return "manager";
    if (!text_take(document, "address", profile->address, sizeof profile->address))
        return "address";
    if (!text_take(document, "user", profile->user, sizeof profile->user))
        return "user";
    if (!key_take(document, "manager_key", &profile->manager_key))
        return "manager_key";
    if (!key_take(document, "secret_key", &secret))
        return "secret_key";
    profile->keys = key_pair_from_secret(&secret);
    profile->personal = json_is_true(json_object_get(document, "personal"));
    return NULL;
}

bool profile_read(const char *path, profile_t *profile, fault_t *fault)
{
    json_t *document = document_read(path, fault);

    if (!document)
        return false;
    *profile = (profile_t){0};

    const char *wrong = fields_take(document, profile);

    json_decref(document);
    return !wrong ||
           fault_set(fault, FAULT_INPUT, "the profile '%s' has no valid \"%s\"", path, wrong);
}

static void key_put(json_t *document, const char *field, const curve_key_t *key)
{
    char text[KEY_TEXT_SIZE];

    key_format(key, text);
    json_object_set_new(document, field, json_string(text));
}

bool profile_write(const char *path, const profile_t *profile, fault_t *fault)
{
    fault_t ignored;
    json_t *old = document_read(path, &ignored);
    json_t *document = json_object();

    json_object_set_new(document, "manager", json_string_nocheck(profile->manager));
    json_object_set_new(document, "address", json_string_nocheck(profile->address));
    json_object_set_new(document, "user", json_string_nocheck(profile->user));
    json_object_set_new(document, "personal", json_boolean(profile->personal));
    key_put(document, "manager_key", &profile->manager_key);
    key_put(document, "public_key", &profile->keys.public_key);
    key_put(document, "secret_key", &profile->keys.secret_key);
    if (json_object_get(old, "defaults"))
        json_object_set(document, "defaults", json_object_get(old, "defaults"));
    json_decref(old);
    return document_write(path, document, fault);
}

static const char *default_text(arena_t *arena, const json_t *value)
{
    if (json_is_string(value))
        return arena_string(arena, json_string_value(value));

    char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    const char *text = arena_string(arena, dumped ? dumped : "");

    free(dumped);
    return text;
}

/* A new reference. */
static json_t *default_as_list(json_t *value)
{
    if (!value)
        return json_array();
    return json_is_array(value) ? json_incref(value) : json_pack("[O]", value);
}

bool profile_defaults(const char *path, arena_t *arena, profile_default_t **defaults, size_t *count,
                      fault_t *fault)
{
    json_t *document = document_read_if_there(path, fault);
    VECTOR(profile_default_t) found = {0};
    const char *option;
    json_t *values;

    if (!document)
        return false;

    json_t *all = json_object_get(document, "defaults");

    if (all && !json_is_object(all)) {
        json_decref(document);
        return fault_set(fault, FAULT_INPUT, "in '%s', write \"defaults\": {\"OPTION\": \"VALUE\"}",
                         path);
    }
    json_object_foreach (all, option, values) {
        json_t *list = default_as_list(values);

        for (size_t i = 0; i < json_array_size(list); i++)
            VECTOR_PUSH(found, (profile_default_t){arena_string(arena, option),
                                                   default_text(arena, json_array_get(list, i))});
        json_decref(list);
    }
    *count = found.count;
    *defaults = found.count ? arena_copy(arena, found.at, found.count * sizeof *found.at) : NULL;
    free(found.at);
    json_decref(document);
    return true;
}

bool profile_set_default(const char *path, const char *option, const char *value, bool add,
                         fault_t *fault)
{
    json_t *document = document_read_if_there(path, fault);

    if (!document)
        return false;
    if (!json_is_object(json_object_get(document, "defaults")))
        json_object_set_new(document, "defaults", json_object());

    json_t *defaults = json_object_get(document, "defaults");

    if (!value) {
        json_object_del(defaults, option);
    } else if (!add) {
        json_object_set_new(defaults, option, json_string_nocheck(value));
    } else {
        json_t *list = default_as_list(json_object_get(defaults, option));

        json_array_append_new(list, json_string_nocheck(value));
        json_object_set_new(defaults, option, list);
    }
    return document_write(path, document, fault);
}
