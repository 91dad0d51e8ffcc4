/* Fetches the result files of an earlier job into a parcel (common/inherited.h), which appears only
 * when it is whole. */
#pragma once

#include "common/manifest.h"
#include "worker/net/bulk.h"

typedef struct inheritance inheritance_t;

typedef struct {
    uint64_t database;
    parcel_t parcel;
    const char *path, *draft; /* kept by their pointers */
    /* Called from the loop, when the transfer is already gone; `failure` is NULL for success. */
    void (*done)(void *context, const char *failure);
    void *context;
} inheritance_order_t;

inheritance_t *inheritance_start(bulk_t *bulk, const inheritance_order_t *order);

/* Only before `done`, which is then never called. */
void inheritance_cancel(inheritance_t **self);
