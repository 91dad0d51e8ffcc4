/* Sends blobs to the manager, and only what it lacks of them. Several are on their way at once, so
 * that the link is busy while the manager syncs. They advance only during these calls. */
#pragma once

#include "client/lib/connection/meter.h"
#include "common/files/digest.h"

/* Fills `buffer` with exactly `size` bytes from `offset`, or records an error. Offsets rise, except
 * after the manager has lost some. */
typedef bool bulk_source_t(void *context, uint64_t offset, void *buffer, size_t size);

typedef struct {
    Pb__FileRef file; /* what it points into is copied */
    uint64_t size;
    const char *name;  /* for the meter and uploads_culprit; may be NULL */
    bool in_memory;    /* its source holds all of it meanwhile */
    bool likely_there; /* so even a small one is worth asking about first */
    bulk_source_t *source;
    /* Called once, after the source's last use; may be NULL. False fails the uploads. */
    bool (*on_end)(void *context, bool stored);
    void *context;
} upload_t;

typedef struct uploads uploads_t;

/* The meter may be NULL. */
uploads_t *uploads_new(jm_t *jm, meter_t *meter);

/* Gives up those that are left. */
void uploads_destroy(uploads_t **self);

/* Waits while too much is on its way. If that fails, this one ends unsent. */
bool uploads_add(uploads_t *self, const upload_t *upload);

/* For a caller that is busy with something else. Never blocks. */
bool uploads_poll(uploads_t *self);

/* Returns once all are on the manager's disk. After a timeout or an interruption it can be called
 * again; after any other failure every call fails alike. */
bool uploads_finish(uploads_t *self);
bool uploads_have_failed(const uploads_t *self);

/* How many were added, and of how many of the first ones all are on disk. These take NULL. */
uint64_t uploads_added(const uploads_t *self);
uint64_t uploads_stored(const uploads_t *self);

/* The name of the one that has failed. */
const char *uploads_culprit(const uploads_t *self);

bool upload_size_check(uint64_t size);
