#include "jobmanager/core/state/batch.h"

#include <stdlib.h>

void batch_destroy(batch_t **self)
{
    batch_t *batch = *self;

    if (!batch)
        return;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->at[i].outgoing) {
            free(batch->at[i].outgoing->encoded.at);
            free(batch->at[i].outgoing->found.at);
            free(batch->at[i].outgoing->lacking.at);
        }
    }
    arena_clear(&batch->arena);
    free(batch->at);
    free(batch->wakes.at);
    free(batch->destroyed.at);
    free(batch->freed.at);
    free(batch->notices.at);
    free(batch);
    *self = NULL;
}

size_t attempt_keys_place(const attempt_keys_t *keys, uint64_t key)
{
    size_t low = 0;

    for (size_t high = keys->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (keys->at[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
