#include "client/lib/runner/runner_inputs.h"

#include "common/task/task_inputs.h"

#include <endian.h>
#include <stdlib.h>

#define MAPPINGS_LIMIT 16384 /* a quarter of what Linux allows a process by default */

bool runner_inputs_read(runner_inputs_t *self, frame_t inputs)
{
    for (task_input_t header; frame_take(&inputs, &header, sizeof header);) {
        uint32_t task = le32toh(header.task) & ~TASK_INPUT_HAS_FILES, code = le32toh(header.size);
        bool elsewhere = code >= TASK_INPUT_STORED;
        size_t size = elsewhere ? 0 : code;

        if (size > inputs.size)
            return false;
        if (elsewhere && code != TASK_INPUT_ELSEWHERE && self->files.count < MAPPINGS_LIMIT) {
            VECTOR_PUSH(self->indexes, self->all.count);
            VECTOR_PUSH(self->files, (runner_file_t){.task = task,
                                                     .attempt = code - TASK_INPUT_STORED,
                                                     .stream = JM_VALUE});
            VECTOR_PUSH(self->mappings, (jm_bytes_t){0});
        }
        VECTOR_PUSH(self->all, (jm_input_t){task, elsewhere, {inputs.data, size}});
        if (task != le32toh(header.task))
            VECTOR_PUSH(self->with_files, task);
        inputs.data += size;
        inputs.size -= size;
    }
    return true;
}

bool runner_inputs_fetch(runner_inputs_t *self)
{
    if (self->files.count && !runner_fetch(self->files.at, self->files.count, self->mappings.at))
        return false;
    for (size_t i = 0; i < self->files.count; i++)
        self->all.at[self->indexes.at[i]] =
            (jm_input_t){self->files.at[i].task, .value = self->mappings.at[i]};
    return true;
}

static int index_compare(const void *one, const void *other)
{
    size_t left = *(const size_t *)one, right = *(const size_t *)other;

    return (left > right) - (left < right);
}

bool runner_inputs_take(runner_inputs_t *self, size_t index, jm_bytes_t *mapping)
{
    const size_t *found =
        self->indexes.count
            ? bsearch(&index, self->indexes.at, self->indexes.count, sizeof index, index_compare)
            : NULL;

    *mapping = (jm_bytes_t){0};
    if (!found)
        return true;

    size_t place = (size_t)(found - self->indexes.at);

    *mapping = self->mappings.at[place];
    self->mappings.at[place] = self->all.at[index].value = (jm_bytes_t){0};
    return mapping->data || runner_fetch(&self->files.at[place], 1, mapping);
}

void runner_inputs_clear(runner_inputs_t *self)
{
    while (self->mappings.count > 0)
        jm_unmap(self->mappings.at[--self->mappings.count]);
    self->all.count = self->with_files.count = self->indexes.count = self->files.count = 0;
}

void runner_inputs_free(runner_inputs_t *self)
{
    runner_inputs_clear(self);
    free(self->all.at);
    free(self->with_files.at);
    free(self->indexes.at);
    free(self->files.at);
    free(self->mappings.at);
}
