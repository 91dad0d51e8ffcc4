/* What one Append carries. All zeroes is an empty instalment. */
#pragma once

#include "client/lib/channel.h"
#include "client/lib/page.h"

typedef struct {
    call_t call;
    page_t page;
    VECTOR(Pb__Override) overrides;
    VECTOR(uint32_t) parent_counts, parents;
} instalment_t;

bool instalment_full(const instalment_t *self);

/* What goes with the item that was last added to its page. */
void instalment_describe(instalment_t *self, uint32_t task, const Pb__Override *override,
                         const uint32_t *parents, size_t count);

/* Begins its call, which points into it. */
Pb__Append *instalment_pack(instalment_t *self);

/* For items that go at the end of a job. `task` is NULL for a client. */
void instalment_sign(Pb__Append *append, const credential_t *task);

/* Empties it but keeps its memory. */
void instalment_reset(instalment_t *self);
void instalment_free(instalment_t *self);
