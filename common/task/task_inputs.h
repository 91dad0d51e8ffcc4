/* The values of a function task's parents, in the order that it named them. Each is this header,
 * little-endian and not aligned, and then `size` bytes. */
#pragma once

#include "common/task/outcomes.h"

typedef struct {
    uint32_t task;
    uint32_t size;
} task_input_t;

/* As a size, added to the parent's attempt: no bytes follow, and its value is a stored stream. */
#define TASK_INPUT_STORED (1U << 31)

/* As a size: there was no room for a short value, and the task reads it from the manager. */
#define TASK_INPUT_ELSEWHERE UINT32_MAX

/* Added to a task's number, which is always lower: that parent has result files. */
#define TASK_INPUT_HAS_FILES (1U << 31)

/* Adds a parent that has succeeded, to the task whose inputs began at that offset. False if its
 * value did not go with it. */
bool task_inputs_add(bytes_t *inputs, const outcome_t *parent, size_t task_began);
