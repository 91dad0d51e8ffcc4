/* What one Append carries. All zeroes is an empty parcel. */
#pragma once

#include "client/lib/channel.h"
#include "client/lib/page.h"

typedef struct {
    call_t call;
    page_t page;
    VECTOR(Pb__Override) overrides;
    VECTOR(uint32_t) parent_counts, parents;
} parcel_t;

bool parcel_full(const parcel_t *self);

/* What goes with the item that was last added to its page. */
void parcel_describe(parcel_t *self, uint32_t task, const Pb__Override *override,
                     const uint32_t *parents, size_t count);

/* Begins its call, which points into it. */
Pb__Append *parcel_pack(parcel_t *self);

/* For items that go at the end of a job. `task` is NULL for a client. */
void parcel_sign(Pb__Append *append, const credential_t *task);

/* Empties it but keeps its memory. */
void parcel_reset(parcel_t *self);
void parcel_free(parcel_t *self);
