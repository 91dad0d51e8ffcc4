#include "jobmanager/core/batch.h"

#include <stdlib.h>

void batch_destroy(batch_t **self)
{
    batch_t *batch = *self;

    if (!batch)
        return;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->at[i].letter) {
            free(batch->at[i].letter->encoded.at);
            free(batch->at[i].letter->found.at);
            free(batch->at[i].letter->lacking.at);
        }
    }
    arena_clear(&batch->arena);
    free(batch->at);
    free(batch->destroyed.at);
    free(batch->notices.at);
    free(batch);
    *self = NULL;
}
