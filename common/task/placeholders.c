#include "common/task/placeholders.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

static const char *const PART_ENDINGS[PART_COUNT] = {"", "/.", "//", "/", "."};

placeholders_t placeholders_of_task(arena_t *arena, const Pb__JobSpec *spec, uint32_t task,
                                    const uint8_t *item, size_t item_size)
{
    task = task ? spec->as_task ?: task : 0;
    return (placeholders_t){task_values_get(arena, spec, MAX(task, 1), item, item_size),
                            arena_format(arena, "%u", task), spec->parallel_syntax};
}

/* The terms of one part lie together: the values, and then the task's number. */
static size_t part_width(const placeholders_t *self)
{
    return self->values.count + 1;
}

size_t placeholders_term_count(const placeholders_t *self)
{
    return PART_COUNT * part_width(self);
}

const char *placeholders_term(arena_t *arena, const placeholders_t *self, size_t term)
{
    size_t index = term % part_width(self);
    part_t part = (part_t)(term / part_width(self));
    const char *value = index < self->values.count ? self->values.values[index] : self->task;

    if (part == PART_WHOLE)
        return value;
    if (part == PART_FOLDER)
        return dirname(arena_string(arena, value));

    const char *slash = strrchr(value, '/'), *base = slash ? slash + 1 : value;
    const char *start = part == PART_NO_SUFFIX ? value : base;
    const char *dot = part == PART_BASE ? NULL : strrchr(base, '.');

    return dot ? arena_format(arena, "%.*s", (int)(dot - start), start) : start;
}

/* One list has the name "", and several have "1", "2" and so on. */
size_t placeholders_list_count(const placeholders_t *self)
{
    const task_values_t *values = &self->values;

    if (values->count == 1)
        return !*values->names[0];
    for (size_t i = 0; i < values->count; i++) {
        char *end;

        if (strtoul(values->names[i], &end, 10) != i + 1 || *end)
            return 0;
    }
    return values->count;
}

static part_t part_asked(const char *inside, size_t length)
{
    for (part_t part = PART_WHOLE + 1; part < PART_COUNT; part++) {
        size_t size = strlen(PART_ENDINGS[part]);

        if (length >= size && memcmp(inside + length - size, PART_ENDINGS[part], size) == 0)
            return part;
    }
    return PART_WHOLE;
}

size_t placeholder_name_length(const char *inside, size_t length)
{
    return length - strlen(PART_ENDINGS[part_asked(inside, length)]);
}

static placeholder_t match_by_name(const placeholders_t *self, const char *name, size_t length)
{
    for (size_t i = 0; i < self->values.count; i++)
        if (strncmp(self->values.names[i], name, length) == 0 && !self->values.names[i][length])
            return (placeholder_t){.first = i, .count = 1};
    return (placeholder_t){0};
}

/* No number is all of the lists, and a negative one counts from the last. */
static placeholder_t match_by_position(const placeholders_t *self, const char *name, size_t length)
{
    long lists = (long)placeholders_list_count(self);
    size_t sign = *name == '-', end = sign + strspn(name + sign, "0123456789");
    long number = end > sign ? strtol(name, NULL, 10) : 0;

    if (length == 0)
        return (placeholder_t){.count = (size_t)lists};
    if (end + strspn(name + end, " ") != length || !number || number > lists || number < -lists)
        return (placeholder_t){0};
    return (placeholder_t){.first = (size_t)(sign ? lists + number : number - 1), .count = 1};
}

static placeholder_t match_inside(const placeholders_t *self, const char *inside, size_t length)
{
    if (length == 1 && *inside == '#')
        return (placeholder_t){.first = self->values.count, .count = 1};

    placeholder_t found = match_by_name(self, inside, length);

    if (found.count || !self->parallel_syntax)
        return found;

    size_t name_length = placeholder_name_length(inside, length);

    found = match_by_name(self, inside, name_length);
    if (!found.count)
        found = match_by_position(self, inside, name_length);
    found.first += part_asked(inside, length) * part_width(self);
    return found;
}

placeholder_t placeholders_match(const placeholders_t *self, const char *text)
{
    if (*text != '{')
        return (placeholder_t){0};

    size_t length = strcspn(text + 1, "{}");
    placeholder_t found =
        text[length + 1] == '}' ? match_inside(self, text + 1, length) : (placeholder_t){0};

    found.length = found.count ? length + 2 : 0;
    return found;
}

/* ${1}, ${#} and ${name/} belong to a shell that the command may start. */
static bool is_shell_parameter(const placeholders_t *self, const char *brace, placeholder_t found)
{
    bool by_number = strchr("-0123456789", brace[1]) && placeholders_list_count(self) > 0;

    return self->parallel_syntax && (by_number || found.first >= self->values.count);
}

/* Where the first one from `from` on begins, or else the end of the text. */
static const char *next_find(const placeholders_t *self, const char *text, const char *from,
                             placeholder_t *found)
{
    for (; *(from = strchrnul(from, '{')); from++) {
        *found = placeholders_match(self, from);
        if (found->length &&
            !(from > text && from[-1] == '$' && is_shell_parameter(self, from, *found)))
            return from;
    }
    *found = (placeholder_t){0};
    return from;
}

bool placeholders_occur(const placeholders_t *self, const char *text)
{
    placeholder_t found;

    return *next_find(self, text, text, &found);
}

/* Gives the size, with the last NUL. `between` parts the terms of one placeholder. */
static size_t fill(arena_t *arena, const placeholders_t *self, const char *text, char between,
                   char **filled)
{
    bytes_t out = {0};
    placeholder_t found;

    for (const char *from = text, *at; *from; from = at + found.length) {
        at = next_find(self, text, from, &found);
        bytes_append(&out, from, (size_t)(at - from));
        for (size_t i = 0; i < found.count; i++) {
            bytes_append(&out, &between, i > 0);
            bytes_add_text(&out, placeholders_term(arena, self, found.first + i));
        }
    }
    bytes_append(&out, "", 1);
    *filled = arena_copy(arena, out.at, out.count);
    free(out.at);
    return out.count;
}

char *placeholders_fill(arena_t *arena, const placeholders_t *self, char *text)
{
    if (strchr(text, '{'))
        fill(arena, self, text, ' ', &text);
    return text;
}

void placeholders_fill_argument(arena_t *arena, const placeholders_t *self, char *text,
                                words_t *words)
{
    char between = strpbrk(text, " \t\n") ? ' ' : '\0';
    size_t size = strchr(text, '{') ? fill(arena, self, text, between, &text) : 1;

    for (char *word = text; word < text + size; word += strlen(word) + 1)
        VECTOR_PUSH(*words, word);
}
