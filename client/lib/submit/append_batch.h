/* What one Append carries. All zeroes is an empty batch. */
#pragma once

#include "client/lib/connection/channel.h"
#include "client/lib/submit/page.h"

typedef struct {
    page_t page;
    VECTOR(Pb__Override) overrides;
    VECTOR(uint32_t) parent_counts, parents;
} append_batch_t;

bool append_batch_full(const append_batch_t *self);

/* What goes with the item that was last added to its page. */
void append_batch_describe(append_batch_t *self, uint32_t task, const Pb__Override *override,
                           const uint32_t *parents, size_t count);

/* Begins that call with all that is in the batch, which is then empty. */
Pb__Append *append_batch_pack(append_batch_t *self, call_t *call);

/* For items that go at the end of a job. `task` is NULL for a client. */
void append_batch_sign(Pb__Append *append, const credential_t *task);

void append_batch_free(append_batch_t *self);
