/* Whole stored files to and from the manager. */
#pragma once

#include "client/lib/connection/channel.h"
#include "client/lib/connection/download.h"
#include "client/lib/connection/uploads.h"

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

typedef struct {
    Pb__FileRef file;
    uint64_t size;
    bool is_there; /* the answer */
} bulk_question_t;

/* Gives the job each of these blobs that the manager has. They share their syncs. */
bool bulk_ask_all(jm_t *jm, bulk_question_t *questions, size_t count);

/* Of the parts, joined. */
uint64_t bulk_size(const jm_bytes_t *parts, size_t count);
digest_t bulk_digest(const jm_bytes_t *parts, size_t count);
bool bulk_put_parts(jm_t *jm, const Pb__FileRef *file, const jm_bytes_t *parts, size_t count);

/* The same, but it may leave a copy of them to `uploads`. */
bool bulk_add_parts(jm_t *jm, uploads_t *uploads, const Pb__FileRef *file, const jm_bytes_t *parts,
                    size_t count);

/* These point into their arguments. A job is named by its key until it has an id. */
Pb__FileRef bulk_blob_ref(const uint8_t *job_key, const digest_t *digest);
Pb__FileRef bulk_job_blob_ref(jm_job_t job, const digest_t *digest);
Pb__FileRef bulk_stream_ref(jm_job_t job, const jm_task_t *task, jm_stream_t stream);

typedef bool bulk_sink_t(void *context, jm_bytes_t bytes);

/* A whole download, into a sink that records its own errors. */
bool bulk_get(jm_t *jm, const Pb__FileRef *file, uint64_t size, bulk_sink_t *sink, void *context);

/* The same for a blob, which is checked at its end. */
bool bulk_get_blob(jm_t *jm, jm_job_t job, const uint8_t *digest, bulk_sink_t *sink, void *context);
