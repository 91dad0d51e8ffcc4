/* Gives runners the large items and job data of function jobs, as links to cache entries that they
 * can map. Any account may read a link, but their folder cannot be listed and their names cannot be
 * guessed. An entry leaves the cache with its last link. */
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

/* A holder that keeps a file for as long as its job is known. Any other is a slot's number. */
#define HELD_BY_JOB UINT32_MAX

/* Asks the cache for the blob, the first time. If it `checks`, one that has been damaged or removed
 * since it came is fetched again. */
mapped_state_t mapped_files_get(mapped_files_t *self, const worker_job_t *job, uint32_t holder,
                                const uint8_t *digest, bool checks);

/* Gives up what the slot holds, and forgets every failure so that it is tried again. */
void mapped_files_release(mapped_files_t *self, uint32_t holder);
void mapped_files_forget_job(mapped_files_t *self, uint64_t serial);
