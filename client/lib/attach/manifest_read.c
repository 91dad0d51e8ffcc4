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

bool manifest_read(const items_t *job, manifest_t *manifest)
{
    ProtobufCBinaryData digest = job->info->spec->manifest;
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
