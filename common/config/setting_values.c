/* A setting's value, from and to the text that people type. */
#include "common/config/settings_file.h"

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *field_of(const setting_t *setting, const void *values)
{
    return (char *)values + setting->offset;
}

static units_text_t amount_text(const setting_t *setting, uint64_t amount)
{
    units_text_t count;

    if (setting->type == SETTING_DURATION)
        return units_duration((int64_t)amount);
    if (setting->type == SETTING_SIZE)
        return units_size(amount);
    snprintf(count.text, sizeof count.text, "%" PRIu64, amount);
    return count;
}

static bool amount_assign(const setting_t *setting, uint64_t *field, const char *text,
                          fault_t *fault)
{
    uint64_t most = setting->most ? setting->most : UINT64_MAX;
    uint64_t amount = 0;
    bool parsed = setting->type == SETTING_DURATION
                      ? units_parse_duration(text, (int64_t *)&amount, fault)
                  : setting->type == SETTING_SIZE
                      ? units_parse_size(text, &amount, fault)
                      : units_parse_count(text, setting->least, most, &amount, fault);

    if (!parsed)
        return false;
    if (amount < setting->least)
        return fault_set(fault, FAULT_INPUT, "'%s' is too little: the least is %s", text,
                         amount_text(setting, setting->least).text);
    if (amount > most)
        return fault_set(fault, FAULT_INPUT, "'%s' is too much: the most is %s", text,
                         amount_text(setting, most).text);
    *field = amount;
    return true;
}

static void list_add(setting_texts_t *list, arena_t *arena, const char *text)
{
    /* Its room doubles each time that the count reaches a power of two. */
    if ((list->count & (list->count - 1)) == 0) {
        char **room = arena_alloc(arena, (2 * list->count + 1) * sizeof *room);

        for (size_t i = 0; i < list->count; i++)
            room[i] = list->at[i];
        list->at = room;
    }
    list->at[list->count++] = arena_string(arena, text);
}

bool setting_assign(const setting_t *setting, void *values, arena_t *arena, const char *text,
                    fault_t *fault)
{
    void *field = field_of(setting, values);

    if (setting->check && !setting->check(text, fault))
        return false;
    switch (setting->type) {
    case SETTING_TEXT:
        *(char **)field = arena_string(arena, text);
        return true;
    case SETTING_TEXTS:
        list_add(field, arena, text);
        return true;
    case SETTING_BOOL:
        if (strcasecmp(text, "true") != 0 && strcasecmp(text, "false") != 0)
            return fault_set(fault, FAULT_INPUT, "expected true or false, not '%s'", text);
        *(bool *)field = strcasecmp(text, "true") == 0;
        return true;
    default:
        return amount_assign(setting, field, text, fault);
    }
}

void setting_empty_list(const setting_t *setting, void *values)
{
    if (setting->type == SETTING_TEXTS)
        *(setting_texts_t *)field_of(setting, values) = (setting_texts_t){0};
}

static const char *list_text(const setting_texts_t *list, arena_t *arena)
{
    bytes_t joined = {0};

    for (size_t i = 0; i < list->count; i++) {
        bytes_append(&joined, ", ", i ? 2 : 0);
        bytes_append(&joined, list->at[i], strlen(list->at[i]));
    }
    VECTOR_PUSH(joined, '\0');

    const char *text = arena_format(arena, "[%s]", (const char *)joined.at);

    free(joined.at);
    return text;
}

static const char *value_text(const setting_t *setting, const void *values, arena_t *arena)
{
    const void *field = field_of(setting, values);

    switch (setting->type) {
    case SETTING_TEXT:
        return *(char *const *)field ? *(char *const *)field : "(not set)";
    case SETTING_TEXTS:
        return list_text(field, arena);
    case SETTING_BOOL:
        return *(const bool *)field ? "true" : "false";
    default:
        return arena_string(arena, amount_text(setting, *(const uint64_t *)field).text);
    }
}

static size_t table_size(const setting_t *table)
{
    size_t size = 0;

    while (table[size].key)
        size++;
    return size;
}

char **settings_describe(const setting_t *table, const void *values, arena_t *arena, size_t *count)
{
    char **lines = arena_alloc(arena, (table_size(table) + 1) * sizeof *lines);

    *count = 0;
    for (const setting_t *setting = table; setting->key; setting++)
        if (!setting->flag_only)
            lines[(*count)++] =
                arena_format(arena, "%s = %s", setting->key, value_text(setting, values, arena));
    return lines;
}
