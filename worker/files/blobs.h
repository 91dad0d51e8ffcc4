/* The large items and job data of function jobs, as files that a runner can map. Any account may
 * read them, but their folder cannot be listed and their names cannot be guessed. */
#pragma once

#include "worker/core/core.h"
#include "worker/net/bulk.h"

typedef struct blobs blobs_t;

typedef struct {
    const char *path;    /* once it is here */
    const char *failure; /* once it cannot be */
} blob_state_t;

/* `on_change` is called when a download has ended. */
blobs_t *blobs_new(bulk_t *bulk, const char *folder, loop_handler_t *on_change, void *context);
void blobs_destroy(blobs_t **self);

/* A holder that keeps a blob for as long as its job is known. */
#define BLOB_FOR_JOB UINT32_MAX

/* Asks for the blob, the first time, on behalf of a slot's task or of the whole job. If it
 * `checks`, one that has been damaged or removed since it came is asked for again. */
blob_state_t blobs_get(blobs_t *self, const worker_job_t *job, uint32_t holder,
                       const uint8_t *digest, bool checks);

/* Deletes what the slot holds, and forgets every failure so that it is tried again. */
void blobs_release(blobs_t *self, uint32_t holder);
void blobs_forget_job(blobs_t *self, uint64_t serial);
