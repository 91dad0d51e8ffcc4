/* Gives a job one blob with as few bytes as will do: none if the manager has it, a patch if it has
 * the version that was sent before, and otherwise all. */
#pragma once

#include "client/lib/attach/memo.h"
#include "client/lib/connection/bulk.h"

typedef struct {
    jm_t *jm;
    const uint8_t *job_key;
    memos_t *memos;
    meter_t *meter;
    uploads_t *uploads;
    bool spare; /* the job goes with its program, whose next run may want the same blobs */
} blob_sender_t;

typedef struct {
    const char *series; /* the same for all its versions, such as a path */
    const char *shown;  /* its name in the meter */
    digest_t digest;
    uint64_t size;
    bulk_source_t *source;                      /* at any offset */
    void (*on_end)(void *context, bool stored); /* once, after the last use of `source` */
    void *context;
    bool unread; /* so even a small one is worth asking about first */
    bool in_memory;
} outgoing_t;

/* One that the job now has too, for workers that have the original. Its size is 0 for none. */
typedef struct {
    digest_t original, digest;
    uint64_t size;
} sent_patch_t;

/* It is on the manager's disk once the sender's uploads are. */
bool blob_send(const blob_sender_t *sender, const outgoing_t *blob, sent_patch_t *patch);
