#include "common/task/task_inputs.h"

#include <endian.h>

/* Each task's inputs, and all of an Assign's, have to stay within a page. */
bool task_inputs_add(bytes_t *inputs, const outcome_t *parent, size_t task_began)
{
    stream_t value = parent->streams[PB__STREAM__VALUE];
    bool here = !value.size || (value.data && inputs->count + value.size <= PAGE_BYTES &&
                                inputs->count - task_began + value.size <=
                                    ITEM_LIMIT - UPSTREAM_LIMIT * sizeof(task_input_t));
    uint32_t absent = value.data ? TASK_INPUT_ELSEWHERE : TASK_INPUT_STORED + parent->attempt;
    task_input_t head = {
        htole32(parent->task |
                (parent->streams[PB__STREAM__FILES].size ? TASK_INPUT_HAS_FILES : 0)),
        htole32(here ? (uint32_t)value.size : absent)};

    bytes_append(inputs, &head, sizeof head);
    bytes_append(inputs, value.data, here ? value.size : 0);
    return here;
}
