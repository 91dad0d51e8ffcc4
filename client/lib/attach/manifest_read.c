#include "client/lib/attach/manifest_read.h"

#include "client/lib/connection/bulk.h"

#include <stdlib.h>

static bool manifest_append(void *context, jm_bytes_t bytes)
{
    bytes_t *encoded = context;

    bytes_append(encoded, bytes.data, bytes.size);
    return encoded->count <= MANIFEST_LIMIT ||
           error_set(FAULT_MANAGER, "the job's list of attached files is too long");
}

static bool blob_read(const items_t *job, ProtobufCBinaryData digest, manifest_t *manifest)
{
    bytes_t encoded = {0};

    if (digest.len != DIGEST_SIZE) {
        manifest_init_bare(manifest);
        return true;
    }

    bool read = bulk_get_blob(job->jm, job->info->id, digest.data, manifest_append, &encoded) &&
                manifest_decode(manifest, encoded.at, encoded.count, error_fault());

    free(encoded.at);
    return read;
}

bool manifest_read(const items_t *job, manifest_t *manifest)
{
    return blob_read(job, job->info->spec->manifest, manifest);
}

bool manifest_read_first(const items_t *job, manifest_t *manifest)
{
    const Pb__Origin *origin = job->info->spec->origin;

    return origin && origin->first_manifest.len ? blob_read(job, origin->first_manifest, manifest)
                                                : manifest_read(job, manifest);
}
