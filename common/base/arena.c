#include "common/base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_TEXT 256
#define SMALLEST_BLOCK 2048
#define LARGEST_SHARED_BLOCK 65536

struct arena_block {
    struct arena_block *next;
    size_t size, used;
    alignas(max_align_t) unsigned char bytes[];
};

static struct arena_block *block_add(arena_t *arena, size_t wanted)
{
    size_t shared = MIN(MAX(arena->total, SMALLEST_BLOCK), LARGEST_SHARED_BLOCK);
    size_t size = MAX(wanted, shared);
    struct arena_block *block = mem_resize(NULL, sizeof *block + size);

    /* A block made for one large request goes second, so the first keeps its spare room. */
    struct arena_block **place =
        wanted >= shared && arena->blocks ? &arena->blocks->next : &arena->blocks;

    *block = (struct arena_block){.next = *place, .size = size};
    *place = block;
    arena->total += size;
    return block;
}

void *arena_alloc(arena_t *arena, size_t size)
{
    struct arena_block *block = arena->blocks;

    size = roundup(size, alignof(max_align_t));
    if (!block || block->size - block->used < size)
        block = block_add(arena, size);
    block->used += size;
    return block->bytes + block->used - size;
}

void *arena_copy(arena_t *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(arena_t *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_format(arena_t *arena, const char *format, ...)
{
    char usual[USUAL_TEXT];
    va_list values;

    va_start(values, format);
    int length = vsnprintf(usual, sizeof usual, format, values);
    va_end(values);
    if (length < 0)
        abort();

    size_t size = (size_t)length + 1;

    if (size <= sizeof usual)
        return arena_copy(arena, usual, size);

    char *text = arena_alloc(arena, size);

    va_start(values, format);
    vsnprintf(text, size, format, values);
    va_end(values);
    return text;
}

void arena_adopt(arena_t *arena, arena_t *from)
{
    struct arena_block **end = &from->blocks;
    struct arena_block **place = arena->blocks ? &arena->blocks->next : &arena->blocks;

    while (*end)
        end = &(*end)->next;
    *end = *place;
    *place = from->blocks;
    arena->total += from->total;
    *from = (arena_t){0};
}

void arena_clear(arena_t *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;

        arena->blocks = block->next;
        free(block);
    }
    arena->total = 0;
}
