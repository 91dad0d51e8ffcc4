/* Fetches one cache entry: a blob, or the result files of an earlier job (common/task/inherited.h).
 * It goes into a draft, which gets the entry's name only when it is whole and checked. */
#pragma once

#include "common/task/manifest.h"
#include "worker/net/bulk.h"

typedef struct download download_t;

typedef struct {
    uint64_t database, job; /* in whose name a blob is asked for */
    cache_entry_t entry;
    const char *path, *draft; /* kept by their pointers */
    /* Called from the loop, when the download is already gone; `failure` is NULL for success. */
    void (*done)(void *context, const char *failure);
    void *context;
} download_settings_t;

/* Takes the digester, which has been given what is in the draft, and goes on from there. */
download_t *download_blob(bulk_t *bulk, const download_settings_t *settings, digester_t *digester);

/* Only before `done`, which is then never called. A blob's draft stays. Takes NULL. */
void download_cancel(download_t **self);
