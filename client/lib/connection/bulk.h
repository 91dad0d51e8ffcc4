/* Stored files to and from the manager: a window of chunks at a time, on a channel of their own,
 * going on where they were after a break. */
#pragma once

#include "client/lib/connection/channel.h"
#include "client/lib/connection/meter.h"
#include "common/transfer/file_receiver.h"

/* Fills `buffer` with exactly `size` bytes from `offset`, or records an error. Offsets rise, except
 * after the manager has lost some. */
typedef bool bulk_source_t(void *context, uint64_t offset, void *buffer, size_t size);

typedef struct {
    meter_t *meter; /* may be NULL */
    const char *name;
} bulk_shown_t;

/* Returns once it is on disk; sends only what the manager lacks. */
bool bulk_put(jm_t *jm, const Pb__FileRef *file, uint64_t size, bulk_source_t *source,
              void *context, bulk_shown_t shown);

/* One Put with no data, which may name an original and a patch. */
bool bulk_ask(jm_t *jm, const Pb__FileRef *file, uint64_t size, const digest_t *original,
              const digest_t *patch, Pb__Stored *stored);

/* Puts the parts, joined, as a blob of the job with that id or, before it has one, that key. */
bool bulk_put_blob(jm_t *jm, jm_job_t job, const uint8_t *job_key, const jm_bytes_t *parts,
                   size_t count, digest_t *digest);

/* Its two halves. */
digest_t bulk_digest(const jm_bytes_t *parts, size_t count);
bool bulk_put_parts(jm_t *jm, jm_job_t job, const uint8_t *job_key, const jm_bytes_t *parts,
                    size_t count, const digest_t *digest);

/* These point into their arguments. */
Pb__FileRef bulk_blob_ref(const uint8_t *job_key, const digest_t *digest);
Pb__FileRef bulk_stream_ref(jm_job_t job, const jm_task_t *task, jm_stream_t stream);

typedef struct download download_t;

/* As `end`: as much as the file has when it is first asked. */
#define DOWNLOAD_SO_FAR FILE_SIZE_UNKNOWN

/* `end` is otherwise the size of a complete stream. No byte of a stream is given unchecked.
 * What `file` points into must outlive the download. */
download_t *download_open(jm_t *jm, const Pb__FileRef *file, uint64_t offset, uint64_t end);

/* The next bytes, good until the next call; none at the end. May be called again after a timeout.
 */
bool download_next(download_t *self, int64_t deadline, jm_bytes_t *bytes);

/* Of a complete stream, before the first bytes or after the last that were asked for: only those
 * from `offset` up to `until` come next. */
void download_seek(download_t *self, uint64_t offset, uint64_t until);
void download_close(download_t **self);

typedef bool bulk_sink_t(void *context, jm_bytes_t bytes);

/* A whole download, into a sink that records its own errors. */
bool bulk_get(jm_t *jm, const Pb__FileRef *file, uint64_t size, bulk_sink_t *sink, void *context);

/* The same for a blob, which is checked at its end. */
bool bulk_get_blob(jm_t *jm, jm_job_t job, const uint8_t *digest, bulk_sink_t *sink, void *context);
