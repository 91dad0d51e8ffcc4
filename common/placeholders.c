#include "common/placeholders.h"

#include <stdlib.h>
#include <string.h>

size_t placeholders_count(const placeholders_t *self)
{
    return self->values.count + 1;
}

const char *placeholders_value(const placeholders_t *self, size_t index)
{
    return index < self->values.count ? self->values.values[index] : self->task;
}

size_t placeholders_match(const placeholders_t *self, const char *text, size_t *index)
{
    if (*text != '{')
        return 0;
    for (size_t i = 0; i < placeholders_count(self); i++) {
        const char *name = i < self->values.count ? self->values.names[i] : "#";
        size_t length = strlen(name);
        if (strncmp(text + 1, name, length) == 0 && text[length + 1] == '}') {
            *index = i;
            return length + 2;
        }
    }
    return 0;
}

bool placeholders_occur(const placeholders_t *self, const char *text)
{
    for (size_t index; (text = strchr(text, '{')); text++)
        if (placeholders_match(self, text, &index) > 0)
            return true;
    return false;
}

/* Gives the length. Writes nothing if `out` is NULL. */
static size_t fill_into(char *out, const placeholders_t *self, const char *text)
{
    size_t size = 0;

    while (*text) {
        size_t index, length = placeholders_match(self, text, &index);
        const char *piece = length > 0 ? placeholders_value(self, index) : text;
        size_t piece_size = length > 0 ? strlen(piece) : 1 + strcspn(text + 1, "{");

        if (out)
            memcpy(out + size, piece, piece_size);
        size += piece_size;
        text += length ?: piece_size;
    }
    return size;
}

char *placeholders_fill(arena_t *arena, const placeholders_t *self, char *text)
{
    if (!strchr(text, '{'))
        return text;

    char *filled = arena_alloc(arena, fill_into(NULL, self, text) + 1);

    filled[fill_into(filled, self, text)] = '\0';
    return filled;
}
