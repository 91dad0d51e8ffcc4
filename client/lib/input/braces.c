#include "client/lib/input/braces.h"

#include "common/base/limits.h"
#include "common/task/placeholders.h"

#include <ctype.h>
#include <string.h>

/* They only guide guesses and hints, so a command that is mostly JSON need not be kept whole. */
#define BRACES_LIMIT 1000

static void add_name(braces_t *braces, arena_t *arena, const char *name, size_t size)
{
    for (size_t i = 0; i < braces->count; i++)
        if (strncmp(braces->names[i], name, size) == 0 && !braces->names[i][size])
            return;
    braces->names[braces->count++] = arena_format(arena, "%.*s", (int)size, name);
}

/* As {reads/.} is of {reads}, and {+/} is of nothing. */
static bool is_part(arena_t *arena, const char *inside, size_t size)
{
    char *name = arena_format(arena, "%.*s", (int)placeholder_name_length(inside, size), inside);

    return strlen(name) < size && !strpbrk(name, "./+");
}

braces_t braces_find(arena_t *arena, char *const *arguments, size_t count)
{
    braces_t braces = {.names = arena_alloc(arena, (BRACES_LIMIT + 1) * sizeof(char *))};

    for (size_t i = 0; i < count; i++)
        for (const char *at = arguments[i]; braces.count < BRACES_LIMIT && (at = strchr(at, '{'));
             at++) {
            size_t size = strcspn(at + 1, "{}");

            if (at[size + 1] != '}' || size > NAME_LIMIT || (at > arguments[i] && at[-1] == '$'))
                continue;
            add_name(&braces, arena, at + 1, size);
            if (is_part(arena, at + 1, size))
                add_name(&braces, arena, at + 1, placeholder_name_length(at + 1, size));
        }
    return braces;
}

const char *braces_match(const braces_t *braces, const char *name)
{
    const char *found = NULL;

    for (size_t i = 0; i < braces->count; i++) {
        if (strcmp(braces->names[i], name) == 0)
            return braces->names[i];
        if (strcasecmp(braces->names[i], name) == 0)
            found = braces->names[i];
    }
    return found;
}

bool braces_is_word(const char *name)
{
    if (!*name || isdigit((unsigned char)*name))
        return false;
    for (; *name; name++)
        if (isascii(*name) && !isalnum((unsigned char)*name) && !strchr("_-", *name))
            return false;
    return true;
}
