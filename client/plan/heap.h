/* Tasks by key: the greatest first, and of equal keys the lowest task. */
#pragma once

#include "common/base/mem.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double key;
    uint32_t task;
} heap_item_t;

typedef VECTOR(heap_item_t) heap_t;

static inline bool heap_precedes(heap_item_t a, heap_item_t b)
{
    return a.key > b.key || (a.key == b.key && a.task < b.task);
}

static inline void heap_push(heap_t *heap, double key, uint32_t task)
{
    heap_item_t item = {key, task};

    VECTOR_RESERVE(*heap, 1);

    size_t at = heap->count++;

    for (; at && heap_precedes(item, heap->at[(at - 1) / 2]); at = (at - 1) / 2)
        heap->at[at] = heap->at[(at - 1) / 2];
    heap->at[at] = item;
}

static inline uint32_t heap_pop(heap_t *heap)
{
    heap_item_t top = heap->at[0], last = heap->at[--heap->count];
    size_t at = 0;

    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && heap_precedes(heap->at[child + 1], heap->at[child]);
        if (!heap_precedes(heap->at[child], last))
            break;
        heap->at[at] = heap->at[child];
    }
    heap->at[at] = last;
    return top.task;
}
