/* Fetches a blob or a stream from wherever the manager says (Locate and Sources in proto/jm.proto).
 * It goes into a draft, which gets the entry's name only when it is whole. */
#pragma once

#include "common/task/cache_entry.h"
#include "worker/net/bulk.h"
#include "worker/net/draft.h"

typedef struct downloads downloads_t;
typedef struct download download_t;

typedef struct {
    uint64_t database, job; /* in whose name a blob is asked for */
    cache_entry_t entry;
    const char *path, *draft; /* kept by their pointers */
    /* Called from the loop, when the download is already gone; `failure` is NULL for success. */
    void (*done)(void *context, const char *failure);
    void *context;
} download_settings_t;

downloads_t *downloads_new(loop_t *loop, connection_t *control, bulk_t *manager,
                           const key_pair_t *keys);

/* All downloads must have ended. */
void downloads_destroy(downloads_t **self);

void downloads_on_sources(downloads_t *self, const Pb__Sources *sources);

/* One handler, for whenever a draft has grown or a download has ended. */
void downloads_on_progress(downloads_t *self, loop_handler_t *handler, void *context);

/* Of the download that will have that path, or NULL. */
const draft_t *downloads_draft(const downloads_t *self, const char *path);

download_t *download_start(downloads_t *downloads, const download_settings_t *settings);

/* Only before `done`, which is then never called. The draft stays. Takes NULL. */
void download_cancel(download_t **self);
