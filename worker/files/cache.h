/* The worker's one store of what it has fetched: attached files, earlier jobs' results, large items
 * and job data. Entries are kept by owner and digest. Only workerd and its guardians can reach the
 * folder; a task gets copies or an overlay, and a runner gets links (mapped_files.h). */
#pragma once

#include "worker/files/cache_folder.h"
#include "worker/net/download.h"

typedef struct cache cache_t;

/* Keeps its entries in the cache, even beyond the limit, until it is released. It lives in its
 * owner, and starts zeroed but for its first two fields. */
typedef struct cache_request {
    /* Called once, unless the request is released first; `failure` is NULL for success. It must not
     * make or release a request. */
    void (*on_done)(void *context, const char *failure);
    void *context;

    LIST_ENTRY(cache_request) link;
    cache_client_t client;
    cache_entry_t *entries; /* NULL while it is released */
    size_t count, present;  /* the first so many are */
    bool waiting;
} cache_request_t;

cache_t *cache_new(const char *folder, uint64_t limit, loop_t *loop, bulk_t *bulk,
                   downloads_t *downloads);

/* All requests must have been released. */
void cache_destroy(cache_t **self);

/* Fetches the entries that are missing; if none is, `on_done` is called at once. They take the
 * place of the request's earlier ones. */
void cache_request(cache_t *self, cache_request_t *request, const cache_client_t *client,
                   const void *entries, size_t count);
void cache_release(cache_t *self, cache_request_t *request);

/* Moves a whole file of this worker's own into the cache as that entry, which the request then
 * keeps. `on_done` is not called. False with errno. */
bool cache_adopt(cache_t *self, cache_request_t *request, const cache_client_t *client,
                 const cache_entry_t *entry, const char *from);

/* Releases it, and removes those of its entries that no other request has. */
void cache_release_and_remove(cache_t *self, cache_request_t *request);

/* Of an entry that no task will ask for again. */
void cache_remove(cache_t *self, const cache_client_t *client, const cache_entry_t *entry);

const char *cache_folder(const cache_t *self);

/* Where one of the request's entries is, to free(). */
char *cache_request_path(const cache_t *self, const cache_request_t *request, size_t index);

/* A guardian has added that many bytes, or has let go of entries. */
void cache_count(cache_t *self, uint64_t bytes);

/* Removes that many bytes, or all that no request has. False if there was nothing. */
bool cache_evict(cache_t *self, uint64_t bytes);
