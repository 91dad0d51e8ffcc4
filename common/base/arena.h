/* Memory that is freed all at once: a decoded message, or a batch. All zeroes is an empty arena. */
#pragma once

#include "common/base/mem.h"

typedef struct {
    struct arena_block *blocks;
    size_t total;
} arena_t;

/* Not zeroed. */
void *arena_alloc(arena_t *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(arena_t *arena, const void *bytes, size_t size) __attribute__((returns_nonnull));
char *arena_string(arena_t *arena, const char *text);
char *arena_format(arena_t *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Moves all of `from` into `arena`. */
void arena_adopt(arena_t *arena, arena_t *from);
void arena_clear(arena_t *arena);
