/* Allocation that never returns NULL: out of memory aborts, and a crash loses nothing. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#include <sys/param.h> /* MIN and MAX */

void *mem_zeroed(size_t size) __attribute__((returns_nonnull));
void *mem_resize(void *block, size_t size) __attribute__((returns_nonnull));
void *mem_copy(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *mem_string(const char *text) __attribute__((returns_nonnull));
char *mem_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *mem_vformat(const char *format, va_list values) PRINTF_LIKE(1, 0);

/* For a program that moves bulk bytes. By default each chunk's memory goes back to the kernel when
 * it is freed, and is faulted in again for the next. */
void mem_keep_freed(void);

/* Frees *text and puts a copy of `value` there. */
void mem_replace(char **text, const char *value);

/* A growable array; all zeroes is an empty one. free(v.at) releases it. */
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
    }
#define VECTOR_RESERVE(v, extra)                                                                   \
    ((v).at = mem_reserve((v).at, &(v).capacity, (v).count + (extra), sizeof *(v).at))
#define VECTOR_PUSH(v, ...) (VECTOR_RESERVE(v, 1), (v).at[(v).count++] = (__VA_ARGS__))

static inline void *mem_reserve(void *block, size_t *capacity, size_t wanted, size_t element)
{
    if (block && wanted <= *capacity)
        return block;
    *capacity = MAX(wanted, 2 * *capacity + 4);
    return mem_resize(block, *capacity * element);
}

typedef VECTOR(unsigned char) bytes_t;

void bytes_append(bytes_t *bytes, const void *data, size_t size);
void bytes_add_text(bytes_t *bytes, const char *text);

/* Leaves a NUL after the end, which is not counted. */
void bytes_format(bytes_t *bytes, const char *format, ...) PRINTF_LIKE(2, 3);
void bytes_vformat(bytes_t *bytes, const char *format, va_list values) PRINTF_LIKE(2, 0);
