#include "common/task/task_values.h"

#include "common/base/limits.h"

#include <inttypes.h>
#include <string.h>

#define WIDTH_LIMIT 32

static uint64_t axis_length(const Pb__Axis *axis)
{
    uint64_t length = axis->n_words;

    for (size_t i = 0; i < axis->n_numbers; i++)
        length += axis->numbers[i]->count;
    return length;
}

static bool run_valid(const Pb__NumberRun *run)
{
    int64_t last;

    return run->count > 0 && run->width <= WIDTH_LIMIT &&
           !__builtin_mul_overflow(run->step, (int64_t)run->count - 1, &last) &&
           !__builtin_add_overflow(run->first, last, &last);
}

bool task_values_count(const Pb__JobSpec *spec, uint32_t *count, fault_t *fault)
{
    uint64_t product = 1;

    for (size_t a = 0; a < spec->n_axes; a++) {
        const Pb__Axis *axis = spec->axes[a];
        uint64_t length = axis_length(axis);

        for (size_t i = 0; i < axis->n_numbers; i++)
            if (!run_valid(axis->numbers[i]))
                return fault_set(fault, FAULT_INPUT, "{%s} has a malformed range", axis->name);
        if (length == 0)
            return fault_set(fault, FAULT_INPUT, "{%s} has no values", axis->name);
        if (length > JOB_TASKS_LIMIT || (product *= length) > JOB_TASKS_LIMIT)
            return fault_set(fault, FAULT_INPUT, "a job can have at most %u tasks",
                             JOB_TASKS_LIMIT);
    }
    *count = spec->as_task ? 1 : (uint32_t)product;
    return true;
}

static const char *axis_value(arena_t *arena, const Pb__Axis *axis, uint64_t index)
{
    for (size_t i = 0; i < axis->n_numbers; i++) {
        const Pb__NumberRun *run = axis->numbers[i];

        if (index < run->count)
            return arena_format(arena, "%0*" PRId64, (int)run->width,
                                run->first + run->step * (int64_t)index);
        index -= run->count;
    }
    return index < axis->n_words ? axis->words[index] : "";
}

static void values_from_axes(arena_t *arena, const Pb__JobSpec *spec, uint32_t task,
                             task_values_t *out)
{
    uint64_t rest = task - 1;

    for (size_t a = spec->n_axes; a-- > 0;) {
        uint64_t length = MAX(axis_length(spec->axes[a]), 1);

        out->names[a] = spec->axes[a]->name;
        out->values[a] = axis_value(arena, spec->axes[a], rest % length);
        rest /= length;
    }
}

static void values_from_item(arena_t *arena, const Pb__JobSpec *spec, const uint8_t *item,
                             size_t size, task_values_t *out)
{
    char *text = arena_alloc(arena, size + 1);
    size_t offset = 0;

    if (size)
        memcpy(text, item, size);
    text[size] = '\0';
    for (size_t c = 0; c < spec->n_columns; c++) {
        out->names[c] = spec->columns[c];
        out->values[c] = text + offset;
        offset = MIN(offset + strlen(text + offset) + 1, size);
    }
}

task_values_t task_values_get(arena_t *arena, const Pb__JobSpec *spec, uint32_t task,
                              const uint8_t *item, size_t item_size)
{
    task_values_t out = {.count = spec->n_axes ? spec->n_axes : spec->n_columns};

    out.names = arena_alloc(arena, out.count * sizeof *out.names);
    out.values = arena_alloc(arena, out.count * sizeof *out.values);
    if (spec->n_axes)
        values_from_axes(arena, spec, task, &out);
    else
        values_from_item(arena, spec, item, item_size, &out);
    return out;
}
