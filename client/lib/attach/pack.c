#include "client/lib/attach/pack.h"

#include "client/lib/connection/bulk.h"
#include "common/base/fs.h"
#include "common/files/file_path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each blob costs the manager a sync, so smaller files share one. */
#define LARGE_FILE (512 * KIB)
#define PACK_TYPICAL (2 * MIB)
#define PACK_LIMIT (8 * MIB)
#define HASH_STEP (64 * MIB)

typedef struct {
    gather_t *gather;
    const uint8_t *key;
    VECTOR(Pb__FileEntry *) entries;
    VECTOR(ProtobufCBinaryData) blobs;
    bytes_t pack;
    uint32_t pack_blob;
} packer_t;

typedef struct {
    const gathered_t *item;
    int fd;
} opened_t;

static ProtobufCBinaryData digest_keep(packer_t *self, const digest_t *digest)
{
    return (ProtobufCBinaryData){DIGEST_SIZE,
                                 arena_copy(&self->gather->arena, digest, DIGEST_SIZE)};
}

static bool refuse_unread(const opened_t *file)
{
    if (errno != ENODATA)
        return error_set(FAULT_INPUT, "cannot attach '%s': %m", file->item->source);
    return error_set(FAULT_INPUT,
                     "cannot attach '%s': it changed while it was being read. Submit again once "
                     "nothing writes to it",
                     file->item->source);
}

static bool file_read(void *context, uint64_t offset, void *buffer, size_t size)
{
    const opened_t *file = context;

    return fs_read_at(file->fd, buffer, size, offset) || refuse_unread(file);
}

static bool pack_flush(packer_t *self)
{
    jm_bytes_t bytes = {self->pack.at, self->pack.count};
    digest_t digest;

    if (bytes.size == 0)
        return true;
    self->pack.count = 0;
    if (!bulk_put_blob(self->gather->jm, 0, self->key, &bytes, 1, &digest))
        return error_is(FAULT_INTERRUPTED) ? false : error_prefix("cannot send the attached files");
    self->blobs.at[self->pack_blob] = digest_keep(self, &digest);
    return true;
}

/* A file's own bytes decide whether its pack ends with it, so that an edit elsewhere leaves the
 * other packs as they were, and they are not sent again. */
static bool small_file_add(packer_t *self, opened_t *file, Pb__FileEntry *entry)
{
    VECTOR_RESERVE(self->pack, entry->size);
    uint8_t *data = self->pack.at + self->pack.count;
    uint32_t chance;

    if (!file_read(file, 0, data, entry->size))
        return false;

    digest_t digest = digest_of(data, entry->size);

    entry->digest = digest_keep(self, &digest);
    if (entry->size == 0)
        return true;
    if (self->pack.count == 0) {
        self->pack_blob = (uint32_t)self->blobs.count;
        VECTOR_PUSH(self->blobs, (ProtobufCBinaryData){0});
    }
    entry->blob = self->pack_blob;
    entry->offset = self->pack.count;
    self->pack.count += entry->size;
    memcpy(&chance, digest.bytes, sizeof chance);
    return (chance % PACK_TYPICAL >= entry->size && self->pack.count < PACK_LIMIT) ||
           pack_flush(self);
}

static bool large_file_hash(const packer_t *self, const opened_t *file, digest_t *digest)
{
    digester_t *digester = digester_new();
    uint64_t size = file->item->entry.size;
    bool going = true;

    for (uint64_t from = 0; going && from < size; from += HASH_STEP)
        going =
            (digester_add_file_in_threads(digester, file->fd, from, MIN(from + HASH_STEP, size)) ||
             refuse_unread(file)) &&
            cluster_go_on(self->gather->jm);
    *digest = digester_finish(&digester);
    return going;
}

static bool large_file_add(packer_t *self, opened_t *file, Pb__FileEntry *entry)
{
    digest_t digest;

    if (!large_file_hash(self, file, &digest))
        return false;

    Pb__FileRef blob = bulk_blob_ref(self->key, &digest);

    if (!bulk_put(self->gather->jm, &blob, entry->size, file_read, file))
        return error_is(FAULT_INTERRUPTED) ? false
                                           : error_prefix("cannot send '%s'", file->item->source);
    entry->digest = digest_keep(self, &digest);
    entry->blob = (uint32_t)self->blobs.count;
    VECTOR_PUSH(self->blobs, entry->digest);
    return true;
}

/* The size is taken anew, since an editor may have put another file there since the walk. */
static bool file_add(packer_t *self, gathered_t *item)
{
    opened_t file = {item, open(item->source, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    struct stat status;
    bool added = (file.fd >= 0 && fstat(file.fd, &status) == 0) || refuse_unread(&file);

    if (added) {
        item->entry.size = (uint64_t)status.st_size;
        added = (item->entry.size < LARGE_FILE ? small_file_add : large_file_add)(self, &file,
                                                                                  &item->entry);
    }
    if (file.fd >= 0)
        close(file.fd);
    return added;
}

/* Files for every task are packed apart from the rest, which a worker may never need. */
static bool files_add(packer_t *self, bool on_demand)
{
    for (gathered_t *item = NULL; (item = gather_next(self->gather, item));)
        if (item->entry.kind == PB__FILE_ENTRY__KIND__FILE && item->entry.on_demand == on_demand &&
            !file_add(self, item))
            return false;
    return pack_flush(self);
}

/* The lowest folder above the submit directory that holds all places. */
static const char *top_choose(gather_t *gather)
{
    char *top = file_path_folder(&gather->arena, gather->here);

    for (gathered_t *item = NULL; (item = gather_next(gather, item));)
        while (!file_path_within(top, item->entry.path) && !file_path_within(item->entry.path, top))
            top[file_path_folder_length(top)] = '\0';
    return top;
}

static bool manifest_send(packer_t *self, digest_t *digest)
{
    gather_t *gather = self->gather;
    const char *top = top_choose(gather);
    Pb__Manifest manifest = PB__MANIFEST__INIT;
    bytes_t encoded = {0};

    for (gathered_t *item = NULL; (item = gather_next(gather, item));) {
        const char *path = file_path_within(top, item->entry.path);

        if (!path || !*path)
            continue;
        VECTOR_PUSH(self->entries, arena_copy(&gather->arena, &item->entry, sizeof item->entry));
        self->entries.at[self->entries.count - 1]->path = (char *)path;
    }
    manifest.entries = self->entries.at;
    manifest.n_entries = self->entries.count;
    manifest.blobs = self->blobs.at;
    manifest.n_blobs = self->blobs.count;
    manifest.work = (char *)file_path_within(top, gather->here);
    wire_encode(&manifest, &encoded);

    bool sent = encoded.count <= MANIFEST_LIMIT
                    ? bulk_put_blob(gather->jm, 0, self->key,
                                    &(jm_bytes_t){encoded.at, encoded.count}, 1, digest)
                    : error_set(FAULT_INPUT,
                                "the list of attached files is over %lu MiB: attach fewer, or pack "
                                "them in an archive",
                                MANIFEST_LIMIT / MIB);

    free(encoded.at);
    return sent;
}

bool pack_send(gather_t *gather, draft_t *draft)
{
    packer_t self = {.gather = gather, .key = draft->key};
    digest_t digest;

    gather_folder(gather, gather->here);

    bool sent = cluster_wake(gather->jm) && files_add(&self, false) && files_add(&self, true) &&
                manifest_send(&self, &digest);

    if (sent)
        draft->spec.manifest =
            (ProtobufCBinaryData){DIGEST_SIZE, arena_copy(&draft->arena, &digest, DIGEST_SIZE)};
    for (size_t i = 0; sent && i < self.entries.count; i++)
        if (self.entries.at[i]->size >= LARGE_FILE && !self.entries.at[i]->on_demand)
            draft_note_blob(draft, self.entries.at[i]->digest, self.entries.at[i]->size);
    free(self.entries.at);
    free(self.blobs.at);
    free(self.pack.at);
    return sent;
}
