/* Fetches one blob of a job into a file, which appears only when it is whole and verified. */
#pragma once

#include "common/files/digest.h"
#include "worker/net/bulk.h"

#include <sys/types.h>

#define DOWNLOAD_DRAFT_SUFFIX ".part"

typedef struct download download_t;

typedef struct {
    uint64_t database, job;
    digest_t digest;
    const char *path;
    mode_t mode;
    /* Called from the loop, when the download is already gone; `failure` is NULL for success. */
    void (*done)(void *context, const char *failure);
    void *context;
    /* If not NULL, the download takes this over: it has the first `resume_at` bytes, which are in
     * the draft. Such a draft stays until it is whole. */
    digester_t *resumed;
    uint64_t resume_at;
} download_order_t;

download_t *download_start(bulk_t *bulk, const download_order_t *order);

/* Only before `done`, which is then never called. */
void download_cancel(download_t **self);
