#include "client/lib/snapshot.h"

#include "client/lib/bulk.h"
#include "common/file_copy.h"
#include "common/fs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const items_t *job;
    const manifest_t *manifest;
    const char *folder;
    int top;
    int fd; /* a file with no name that holds `blob` */
    const uint8_t *blob;
} unpacker_t;

typedef struct {
    digester_t *digester;
    bulk_sink_t *sink;
    void *context;
} checked_t;

static bool checked_take(void *context, jm_bytes_t bytes)
{
    checked_t *self = context;

    digester_add(self->digester, bytes.data, bytes.size);
    return self->sink(self->context, bytes);
}

static bool blob_get(const items_t *job, const uint8_t *digest, bulk_sink_t *sink, void *context)
{
    checked_t checked = {digester_new(), sink, context};
    Pb__FileRef file = PB__FILE_REF__INIT;

    file.job = job->info->id;
    file.digest = (ProtobufCBinaryData){DIGEST_SIZE, (uint8_t *)digest};

    bool got = bulk_get(job->jm, &file, DOWNLOAD_SO_FAR, checked_take, &checked);
    digest_t found = digester_finish(&checked.digester);

    return got && (memcmp(found.bytes, digest, DIGEST_SIZE) == 0 ||
                   error_set(FAULT_MANAGER, "the manager's copy of an attached file is damaged"));
}

static bool manifest_append(void *context, jm_bytes_t bytes)
{
    bytes_t *encoded = context;

    bytes_append(encoded, bytes.data, bytes.size);
    return encoded->count <= MANIFEST_LIMIT ||
           error_set(FAULT_MANAGER, "the job's list of attached files is too long");
}

bool snapshot_read(const items_t *job, manifest_t *manifest)
{
    ProtobufCBinaryData digest = job->info->spec->manifest;
    bytes_t encoded = {0};

    if (digest.len != DIGEST_SIZE) {
        manifest_init_bare(manifest);
        return true;
    }

    bool read = blob_get(job, digest.data, manifest_append, &encoded) &&
                manifest_decode(manifest, encoded.at, encoded.count, error_fault());

    free(encoded.at);
    return read;
}

static bool refuse_unwritten(const unpacker_t *self)
{
    return error_set(FAULT_FAILED, "cannot put the attached files in '%s': %m", self->folder);
}

static bool blob_append(void *context, jm_bytes_t bytes)
{
    const unpacker_t *self = context;

    return fs_write_all(self->fd, bytes.data, bytes.size) || refuse_unwritten(self);
}

static bool entry_unpack(unpacker_t *self, const Pb__FileEntry *entry)
{
    const uint8_t *blob = manifest_blob(self->manifest, entry);

    if (blob && blob != self->blob) {
        self->blob = blob;
        if (ftruncate(self->fd, 0) != 0)
            return refuse_unwritten(self);
        if (!blob_get(self->job, blob, blob_append, self))
            return false;
    }
    return file_copy_entry(self->top, entry,
                           &(file_source_t){.fd = self->fd, .offset = entry->offset}) ||
           refuse_unwritten(self);
}

static bool entries_unpack(unpacker_t *self, const indexes_t *indexes)
{
    for (size_t i = 0; i < indexes->count; i++)
        if (!entry_unpack(self, self->manifest->entries[indexes->at[i]]))
            return false;
    return true;
}

bool snapshot_unpack(const items_t *job, const manifest_t *manifest, const task_name_t *task,
                     const char *folder)
{
    char *draft = mem_format("%s/blob-XXXXXX", folder);
    unpacker_t self = {job, manifest, folder, open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC),
                       .fd = mkostemp(draft, O_APPEND | O_CLOEXEC)};
    indexes_t chosen = {0};

    manifest_choose(manifest, task, &chosen);

    bool unpacked =
        ((self.top >= 0 && self.fd >= 0 && unlink(draft) == 0) || refuse_unwritten(&self)) &&
        entries_unpack(&self, &manifest->common) && entries_unpack(&self, &chosen);

    if (self.top >= 0)
        close(self.top);
    if (self.fd >= 0)
        close(self.fd);
    free(chosen.at);
    free(draft);
    return unpacked;
}
