/* libconfig wraps long integers, drops the text after an unclosed quote or comment, and exits on
 * some @includes, all without a word. So it is given a copy of the file that has been checked for
 * those, has no comments, and has every number in quotes. Lines keep their numbers.
 *
 * Its time also grows with the square of a group's size. So in the copy an outermost group is a
 * list of groups, with a new one after each member that is a group itself. */
#include "common/config/settings_file.h"

#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <ctype.h>
#include <libconfig.h>
#include <stdlib.h>
#include <string.h>

#define FILE_LIMIT MIB
#define WORD_ENDS " \t\r\n;,()[]{}#\""

typedef struct {
    const char *next;
    unsigned line;
    unsigned depth; /* in braces */
    bool after_value, after_group;
    bytes_t copy;
} scan_t;

static void scan_keep(scan_t *scan, size_t size)
{
    bytes_append(&scan->copy, scan->next, size);
    scan->next += size;
}

static void scan_line_end(scan_t *scan)
{
    scan->next += strncmp(scan->next, "\r\n", 2) == 0 ? 2 : 1;
    scan->line++;
    VECTOR_PUSH(scan->copy, '\n');
}

static bool scan_block_comment(scan_t *scan, fault_t *fault)
{
    const char *end = strstr(scan->next + 2, "*/");

    if (!end)
        return fault_set(fault, FAULT_INPUT, "this comment is never closed with */");
    while (scan->next < end) {
        if (*scan->next == '\r' || *scan->next == '\n')
            scan_line_end(scan);
        else
            scan->next++;
    }
    scan->next += 2;
    VECTOR_PUSH(scan->copy, ' ');
    return true;
}

static bool scan_string(scan_t *scan, fault_t *fault)
{
    const char *end = scan->next + 1;

    for (; *end != '"'; end++) {
        if (*end == '\\')
            end++;
        if (!*end || *end == '\r' || *end == '\n')
            return fault_set(fault, FAULT_INPUT, "a quote is not closed on this line");
    }
    scan_keep(scan, (size_t)(end + 1 - scan->next));
    return true;
}

static void scan_number(scan_t *scan)
{
    size_t digits = strspn(scan->next, "0123456789");
    size_t size = strcspn(scan->next, WORD_ENDS "/\\");
    bool long_suffix = digits + strspn(scan->next + digits, "L") == size;

    VECTOR_PUSH(scan->copy, '"');
    bytes_append(&scan->copy, scan->next, long_suffix ? digits : size);
    VECTOR_PUSH(scan->copy, '"');
    scan->next += size;
}

static bool scan_value(scan_t *scan, fault_t *fault)
{
    /* libconfig would join the two. */
    if (scan->after_value)
        return fault_set(fault, FAULT_INPUT,
                         "two values in a row: a comma is missing, or a quote is astray");
    scan->after_value = true;
    if (*scan->next == '"')
        return scan_string(scan, fault);
    scan_number(scan);
    return true;
}

static void scan_brace(scan_t *scan)
{
    bool opens = *scan->next == '{';

    bytes_add_text(&scan->copy, opens && scan->depth++ == 0 ? "(" : "");
    scan_keep(scan, 1);
    bytes_add_text(&scan->copy, !opens && scan->depth && --scan->depth == 0 ? ")" : "");
    scan->after_group = !opens && scan->depth == 1;
    scan->after_value = false;
}

static void scan_word_or_mark(scan_t *scan)
{
    bool word = isalpha((unsigned char)*scan->next);

    if (word && scan->after_group)
        bytes_add_text(&scan->copy, "},{");
    scan->after_group &= !word;
    if (!isblank((unsigned char)*scan->next))
        scan->after_value = false;
    scan_keep(scan, word ? strcspn(scan->next, WORD_ENDS "=:/@") : 1);
}

static bool scan_token(scan_t *scan, fault_t *fault)
{
    const char *at = scan->next;

    if (*at == '@')
        return fault_set(fault, FAULT_INPUT,
                         "@include is not supported: put the settings in this file");
    if (!isascii(*at))
        return fault_set(fault, FAULT_INPUT,
                         "a character outside quotes is not ASCII, such as a no-break space or a "
                         "curly quote: type it again");
    if (strncmp(at, "/*", 2) == 0)
        return scan_block_comment(scan, fault);
    if (strchr("\"+-.0123456789", *at))
        return scan_value(scan, fault);
    if (*at == '#' || strncmp(at, "//", 2) == 0)
        scan->next += strcspn(at, "\r\n");
    else if (*at == '\r' || *at == '\n')
        scan_line_end(scan);
    else if (*at == '{' || *at == '}')
        scan_brace(scan);
    else
        scan_word_or_mark(scan);
    return true;
}

static bool scan_file(scan_t *scan, const bytes_t *file, fault_t *fault)
{
    scan->next = text_after_bom((const char *)file->at);
    if (memchr(file->at, '\0', file->count))
        return fault_set(fault, FAULT_INPUT, "this is UTF-16 or not text: save the file as UTF-8");
    while (*scan->next)
        if (!scan_token(scan, fault))
            return false;
    VECTOR_PUSH(scan->copy, '\0');
    return true;
}

static bool key_refuse(const setting_t *table, const char *key, fault_t *fault)
{
    text_guess_t guess = {.typed = key};

    for (const setting_t *setting = table; setting->key; setting++)
        if (!setting->flag_only)
            text_guess_offer(&guess, setting->key);
    if (guess.best)
        return fault_set(fault, FAULT_INPUT, "unknown key '%s': did you mean '%s'?", key,
                         guess.best);
    return fault_set(fault, FAULT_INPUT, "unknown key '%s': --help lists the settings", key);
}

static bool value_apply(const setting_t *setting, const config_setting_t *value, void *values,
                        arena_t *arena, fault_t *fault)
{
    if (config_setting_type(value) == CONFIG_TYPE_STRING)
        return setting_assign(setting, values, arena, config_setting_get_string(value), fault);
    if (setting->type != SETTING_BOOL)
        return fault_set(fault, FAULT_INPUT, "expected %s",
                         setting->type == SETTING_TEXTS   ? "a list like [\"a\", \"b\"]"
                         : setting->type == SETTING_COUNT ? "one number"
                                                          : "one value in double quotes");
    if (config_setting_type(value) != CONFIG_TYPE_BOOL)
        return fault_set(fault, FAULT_INPUT, "expected true or false");
    return setting_assign(setting, values, arena, config_setting_get_bool(value) ? "true" : "false",
                          fault);
}

static bool entry_assign(const setting_t *setting, const config_setting_t *entry, void *values,
                         arena_t *arena, fault_t *fault)
{
    bool listed = config_setting_is_array(entry) || config_setting_is_list(entry);

    setting_empty_list(setting, values);
    if (setting->type != SETTING_TEXTS || !listed)
        return value_apply(setting, entry, values, arena, fault);
    for (int i = 0; i < config_setting_length(entry); i++)
        if (!value_apply(setting, config_setting_get_elem(entry, i), values, arena, fault))
            return false;
    return true;
}

static bool entry_apply(const setting_t *table, const config_setting_t *entry, void *values,
                        arena_t *arena, fault_t *fault)
{
    const char *key = config_setting_name(entry);
    const setting_t *setting = table;

    while (setting->key && strcmp(setting->key, key) != 0)
        setting++;
    if (!setting->key)
        return key_refuse(table, key, fault);
    if (setting->flag_only)
        return fault_set(fault, FAULT_INPUT, "'%s' can be given only as a flag", key);
    return entry_assign(setting, entry, values, arena, fault) ||
           fault_set(fault, FAULT_INPUT, "%s: %s", key, fault->text);
}

static bool copy_parse(scan_t *scan, config_t *config, fault_t *fault)
{
    if (config_read_string(config, (const char *)scan->copy.at))
        return true;
    scan->line = (unsigned)config_error_line(config);
    return fault_set(fault, FAULT_INPUT, "%s: give each setting once, as key = \"value\";",
                     config_error_text(config));
}

bool settings_parse(const bytes_t *file, const char *path, config_t *config, fault_t *fault)
{
    scan_t scan = {.line = 1};
    bool parsed = scan_file(&scan, file, fault) && copy_parse(&scan, config, fault);

    free(scan.copy.at);
    return parsed || fault_set(fault, FAULT_INPUT, "%s:%u: %s", path, scan.line, fault->text);
}

bool settings_read_file(const setting_t *table, void *values, arena_t *arena, const char *path,
                        fault_t *fault)
{
    bytes_t file = {0};
    config_t config;

    config_init(&config);
    bool applied =
        fs_read_file(path, FILE_LIMIT, &file, fault) && settings_parse(&file, path, &config, fault);
    const config_setting_t *root = config_root_setting(&config);

    for (int i = 0; applied && i < config_setting_length(root); i++) {
        const config_setting_t *entry = config_setting_get_elem(root, i);

        applied = entry_apply(table, entry, values, arena, fault) ||
                  fault_set(fault, FAULT_INPUT, "%s:%u: %s", path,
                            config_setting_source_line(entry), fault->text);
    }
    config_destroy(&config);
    free(file.at);
    return applied;
}
