/* Reads one task's FILES stream, or a save, from its start, and may skip parts, which then do not
 * travel. */
#pragma once

#include "client/lib/connection/bulk.h"
#include "proto/files.pb-c.h"

typedef struct {
    jm_t *jm;
    Pb__FileRef file;
    download_t *download; /* NULL if all of it is at hand */
    jm_bytes_t at_hand;
    uint64_t size, left;
    uint64_t asked; /* where the bytes that have been asked for end */
    uint64_t ahead; /* how much more to ask for than is needed */
} stream_reader_t;

bool stream_has_files(const jm_task_t *task);

/* It is closed even after a failure. */
bool stream_reader_open(stream_reader_t *self, jm_t *jm, jm_job_t job, const jm_task_t *task,
                        Pb__Stream stream, bool may_skip);
void stream_reader_close(stream_reader_t *self);

/* At least one byte, and at most `wanted`. */
bool stream_next(stream_reader_t *self, uint64_t wanted, jm_bytes_t *bytes);
bool stream_read(stream_reader_t *self, void *buffer, size_t size);
const Pb__FileEntry *stream_read_entry(stream_reader_t *self, arena_t *arena);

/* `size` is at most what is left. */
bool stream_skip(stream_reader_t *self, uint64_t size);

/* Reads what comes after the next `skipped` bytes, which must be within what is left, and does not
 * move. Unless all is at hand, that takes a request of its own. */
bool stream_peek(const stream_reader_t *self, uint64_t skipped, void *buffer, size_t size);

/* Is false. */
bool stream_refuse_malformed(const stream_reader_t *self);
