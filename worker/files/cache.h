/* The cache entrys that tasks get their files from, kept by owner and digest for later jobs. Only
 * workerd and its guardians can reach them, and a task gets copies. */
#pragma once

#include "common/task/manifest.h"
#include "worker/net/bulk.h"

typedef struct cache cache_t;

/* Whose blobs they are. A user gets nothing that another has sent. */
typedef struct {
    uint64_t database, job;
    uint32_t owner;
} cache_client_t;

/* To free(). */
char *cache_path(const char *folder, const cache_client_t *client,
                 const cache_entry_t *cache_entry);

/* Called once for each order that is not released first; `failure` is NULL for success. */
typedef void cache_handler_t(void *context, uint32_t slot, const char *failure);

typedef struct {
    const char *folder;
    uint64_t limit; /* bytes; what slots have ordered stays even beyond it */
    uint32_t slots;
    cache_handler_t *on_filled;
    void *context;
} cache_settings_t;

cache_t *cache_new(const cache_settings_t *settings, loop_t *loop, bulk_t *bulk);
void cache_destroy(cache_t **self);

/* One more, for a task that runs beside the worker's slots. */
void cache_add_slot(cache_t *self);

/* Fetches those that are missing, and keeps them all until the slot's release or next order. */
void cache_order(cache_t *self, uint32_t slot, const cache_client_t *client,
                 const void *cache_entries, size_t count);
void cache_release(cache_t *self, uint32_t slot);

/* Removes that many bytes, or all that no slot has ordered. False if there was nothing. */
bool cache_evict(cache_t *self, uint64_t bytes);

/* Whether the slot's order is still on its way. */
bool cache_is_filling(const cache_t *self, uint32_t slot);
