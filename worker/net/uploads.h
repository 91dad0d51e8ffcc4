/* Sends attempts' spooled streams to the manager, while they grow and after, and then deletes
 * them. */
#pragma once

#include "common/task/outcomes.h"
#include "common/transfer/file_sender.h"
#include "worker/net/bulk.h"
#include "worker/net/save_steps.h"

typedef struct uploads uploads_t;

typedef struct {
    uint64_t exec_id, database, job;
    uint32_t task, attempt;
    uint32_t owner, holdable; /* Owner.id, and as in worker_terms_t */
} upload_source_t;

/* All of that attempt's streams are complete at the manager, or else `failure` says why not. */
typedef void uploads_done_t(void *context, uint64_t exec_id, const char *failure);

/* Takes the spool file of a success's holdable stream. If it does not, that is sent. */
typedef bool uploads_hold_t(void *context, const upload_source_t *source, Pb__Stream stream,
                            file_extent_t extent, const char *path);

uploads_t *uploads_new(bulk_t *bulk, const char *spool, uploads_done_t *done, uploads_hold_t *hold,
                       void *context);
void uploads_destroy(uploads_t **self);

/* A running attempt's spool file now has this many bytes, with that digest. */
void uploads_grow(uploads_t *self, const upload_source_t *source, Pb__Stream stream, uint64_t size,
                  digest_t digest);

/* The attempt has ended: completes the streams that are stored, and gives up any other. */
void uploads_finish(uploads_t *self, const upload_source_t *source, const outcome_t *outcome);

/* Sends a whole file as that stream, and leaves it where it is. */
void uploads_copy(uploads_t *self, const upload_source_t *source, Pb__Stream stream,
                  file_extent_t extent, const char *path, bool background);

typedef struct {
    Pb__Stream stream;
    file_extent_t extent;
    const char *path;
    save_steps_t steps;                         /* the upload takes them */
    void (*on_end)(void *context, bool stored); /* also when it is discarded */
    void *context;
} save_upload_t;

/* The same for a save of the attempt's checkpoint. Its failure is not the attempt's. */
void uploads_save(uploads_t *self, const upload_source_t *source, const save_upload_t *save);
void uploads_cancel(uploads_t *self, uint64_t exec_id, Pb__Stream stream);

/* Sends no more of such a copy until uploads_copy is called again, which goes on from there. */
void uploads_pause(uploads_t *self, uint64_t exec_id);

/* Whether the manager can take spool files as they are. */
bool uploads_are_local(const uploads_t *self);

void uploads_discard(uploads_t *self, uint64_t exec_id);
