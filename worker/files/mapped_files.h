/* Gives runners large items, job data and values, as links to cache entries that they can map. Any
 * account may read a link, but their folder cannot be listed and their names cannot be guessed. An
 * item leaves the cache with its last link; the others stay, for later tasks and other workers. */
#pragma once

#include "worker/core/core.h"
#include "worker/files/cache.h"

typedef struct mapped_files mapped_files_t;

typedef struct {
    const char *path;    /* once it is here */
    const char *failure; /* once it cannot be */
} mapped_state_t;

/* `on_change` is called from the loop when a file has come, or has failed to. */
mapped_files_t *mapped_files_new(const char *folder, cache_t *cache, loop_t *loop,
                                 loop_handler_t *on_change, void *context);
void mapped_files_destroy(mapped_files_t **self);

/* A holder is a slot's number, for its item; that number plus this, for what its task asks for...
 */
#define HELD_FOR_FETCH (1U << 31)
#define HELD_BY_JOB                                                                                \
    UINT32_MAX /* ...or this, which keeps a file for as long as its job is known                   \
                */

/* Asks the cache for the entry, the first time. If it `checks`, one that has been damaged or
 * removed since it came is fetched again. */
mapped_state_t mapped_files_get(mapped_files_t *self, const worker_job_t *job, uint32_t holder,
                                const cache_entry_t *entry, bool checks);

/* Gives up what the slot holds, and forgets every failure so that it is tried again. */
void mapped_files_release(mapped_files_t *self, uint32_t holder);
void mapped_files_forget_job(mapped_files_t *self, uint64_t serial);
