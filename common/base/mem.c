#include "common/base/mem.h"

#include "common/base/limits.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *block)
{
    if (!block)
        abort();
    return block;
}

void *mem_zeroed(size_t size)
{
    return checked(calloc(1, MAX(size, 1)));
}

void *mem_resize(void *block, size_t size)
{
    return checked(realloc(block, MAX(size, 1)));
}

void *mem_copy(const void *bytes, size_t size)
{
    void *copy = mem_resize(NULL, size);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *mem_string(const char *text)
{
    return checked(strdup(text));
}

char *mem_vformat(const char *format, va_list values)
{
    char *text = NULL;

    if (vasprintf(&text, format, values) < 0)
        abort();
    return text;
}

char *mem_format(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    char *text = mem_vformat(format, values);
    va_end(values);
    return text;
}

void mem_replace(char **text, const char *value)
{
    char *copy = mem_string(value);

    free(*text);
    *text = copy;
}

void bytes_append(bytes_t *bytes, const void *data, size_t size)
{
    if (size == 0)
        return;
    VECTOR_RESERVE(*bytes, size);
    memcpy(bytes->at + bytes->count, data, size);
    bytes->count += size;
}

void bytes_add_text(bytes_t *bytes, const char *text)
{
    bytes_append(bytes, text, strlen(text));
}

void bytes_vformat(bytes_t *bytes, const char *format, va_list values)
{
    for (size_t size = 0;;) {
        va_list copy;

        VECTOR_RESERVE(*bytes, size + 1);
        va_copy(copy, values);

        size_t room = bytes->capacity - bytes->count;
        int needed = vsnprintf((char *)bytes->at + bytes->count, room, format, copy);

        va_end(copy);
        if (needed < 0)
            abort();
        if ((size = (size_t)needed) < room) {
            bytes->count += size;
            return;
        }
    }
}

void bytes_format(bytes_t *bytes, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    bytes_vformat(bytes, format, values);
    va_end(values);
}

void mem_keep_freed(void)
{
    mallopt(M_MMAP_THRESHOLD, BULK_WINDOW);
    mallopt(M_TRIM_THRESHOLD, 2 * BULK_WINDOW);
}
