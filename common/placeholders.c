#include "common/placeholders.h"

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
