/* Bytes that many of a job's tasks use. */
#include "client/lib/connection/bulk.h"

#include <string.h>

jm_blob_t jm_blob_name(const jm_bytes_t *parts, size_t count)
{
    digest_t digest = bulk_digest(parts, count);
    jm_blob_t blob;

    memcpy(&blob, &digest, sizeof blob);
    return blob;
}

jm_status_t jm_blob_put(jm_t *jm, jm_job_t job, const jm_blob_t *blob, const jm_bytes_t *parts,
                        size_t count)
{
    Pb__FileRef file = bulk_job_blob_ref(job, (const digest_t *)blob);

    return error_status(bulk_put_parts(jm, &file, parts, count));
}

static bool source_refuse(void *context, uint64_t offset, void *buffer, size_t size)
{
    (void)context, (void)offset, (void)buffer, (void)size;
    return error_set(FAULT_INPUT, "no job of yours has that blob, or it has at most %lu KiB",
                     BULK_CHUNK / KIB);
}

jm_status_t jm_blob_link(jm_t *jm, jm_job_t job, const jm_blob_t *blob, uint64_t size)
{
    Pb__FileRef file = bulk_job_blob_ref(job, (const digest_t *)blob);

    return error_status(bulk_put(jm, &file, size, source_refuse, NULL, (bulk_shown_t){0}));
}
