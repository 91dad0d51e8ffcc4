/* A command task's values, from its job's axes or its item. No I/O. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"

/* How many tasks the axes make; false if one is empty or malformed, or the product is too large. */
bool task_values_count(const Pb__JobSpec *spec, uint32_t *count, fault_t *fault);

typedef struct {
    size_t count;
    const char **names; /* "" for {} */
    const char **values;
} task_values_t;

/* In the arena, or pointing into the spec. A value that the item lacks is "". */
task_values_t task_values_get(arena_t *arena, const Pb__JobSpec *spec, uint32_t task,
                              const uint8_t *item, size_t item_size);
