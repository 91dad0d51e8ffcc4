/* Fetches the result files of an earlier job into a cache entry (common/task/inherited.h), which
 * appears only when it is whole. */
#pragma once

#include "common/task/manifest.h"
#include "worker/net/bulk.h"

typedef struct inheritance inheritance_t;

typedef struct {
    uint64_t database;
    cache_entry_t cache_entry;
    const char *path, *draft; /* kept by their pointers */
    /* Called from the loop, when the transfer is already gone; `failure` is NULL for success. */
    void (*done)(void *context, const char *failure);
    void *context;
} inheritance_order_t;

inheritance_t *inheritance_start(bulk_t *bulk, const inheritance_order_t *order);

/* Only before `done`, which is then never called. */
void inheritance_cancel(inheritance_t **self);
