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

char *placeholders_fill(arena_t *arena, const placeholders_t *self, char *text)
{
    bytes_t filled = {0};

    if (!strchr(text, '{'))
        return text;
    while (*text) {
        size_t index, length = placeholders_match(self, text, &index);
        const char *value = length > 0 ? placeholders_value(self, index) : text;

        bytes_append(&filled, value, length > 0 ? strlen(value) : 1);
        text += MAX(length, 1);
    }
    bytes_append(&filled, "", 1);
    text = arena_copy(arena, filled.at, filled.count);
    free(filled.at);
    return text;
}
