#include "client/lib/attach/pack.h"

#include "client/lib/attach/blob_send.h"
#include "client/lib/attach/file_version.h"
#include "common/base/fs.h"
#include "common/files/file_path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each blob costs the manager two syncs, so smaller files share one. */
#define LARGE_FILE (512 * KIB)
#define PACK_TYPICAL (2 * MIB)
#define PACK_LIMIT (8 * MIB)
#define HASH_STEP (64 * MIB)
#define PACK_SHOWN "the attached files"

typedef struct {
    gathered_t *item;
    int fd;
    struct stat status;
    digest_key_t key;
    bool unread; /* its digest was known */
    known_digests_t *known;
} attached_t;

/* Small files that share a blob, with gaps for those that are unread. */
typedef struct {
    bytes_t bytes;
    VECTOR(attached_t) members;
    bool has_gaps;
} pack_t;

typedef struct {
    gather_t *gather;
    memos_t memos;
    meter_t meter;
    blob_sender_t sender;
    known_digests_t *known;
    VECTOR(Pb__FileEntry *) entries;
    VECTOR(ProtobufCBinaryData) blobs;
    VECTOR(Pb__BlobPatch *) patches;
    pack_t pack; /* the one under way */
    uint32_t pack_blob;
    bool only_lists; /* the files' bytes stay here */
} packer_t;

static ProtobufCBinaryData digest_keep(packer_t *self, const digest_t *digest)
{
    return (ProtobufCBinaryData){DIGEST_SIZE,
                                 arena_copy(&self->gather->arena, digest, DIGEST_SIZE)};
}

static bool refuse_unread(const attached_t *file)
{
    if (errno != ENODATA)
        return error_set(FAULT_INPUT, "cannot attach '%s': %m", file->item->source);
    return error_set(FAULT_INPUT,
                     "cannot attach '%s': it changed while it was being read. Submit again once "
                     "nothing writes to it",
                     file->item->source);
}

static bool file_open(attached_t *file)
{
    file->fd = open(file->item->source, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return (file->fd >= 0 && fstat(file->fd, &file->status) == 0) || refuse_unread(file);
}

static bool file_read(void *context, uint64_t offset, void *buffer, size_t size)
{
    const attached_t *file = context;

    return fs_read_at(file->fd, buffer, size, offset) || refuse_unread(file);
}

/* `shown` is the one that was being added, but an earlier one may be what has failed. */
static bool refuse_unsent(const packer_t *self, const char *shown)
{
    if (uploads_have_failed(self->sender.uploads))
        shown = uploads_culprit(self->sender.uploads);
    return !error_is(FAULT_INTERRUPTED) && error_prefix("cannot send %s", shown);
}

/* Sends it as the blob at that place in the manifest. */
static bool blob_add(packer_t *self, const outgoing_t *blob, uint32_t place)
{
    sent_patch_t sent = {0};

    if (self->only_lists)
        blob->on_end(blob->context, true);
    else if (!blob_send(&self->sender, blob, &sent))
        return refuse_unsent(self, blob->shown);
    self->blobs.at[place] = digest_keep(self, &blob->digest);
    if (sent.size) {
        Pb__BlobPatch *patch = WIRE_NEW(&self->gather->arena, blob_patch);

        patch->blob = place;
        patch->original = digest_keep(self, &sent.original);
        patch->patch = digest_keep(self, &sent.digest);
        VECTOR_PUSH(self->patches, patch);
    }
    return true;
}

static uint32_t blob_place_take(packer_t *self)
{
    VECTOR_PUSH(self->blobs, (ProtobufCBinaryData){0});
    return (uint32_t)self->blobs.count - 1;
}

static bool gap_fill(pack_t *pack, attached_t *file)
{
    const Pb__FileEntry *entry = &file->item->entry;
    uint8_t *data = pack->bytes.at + entry->offset;
    bool read = file_open(file) && file_read(file, 0, data, entry->size);

    fs_close_quietly(file->fd);
    if (!read || memcmp(digest_of(data, entry->size).bytes, entry->digest.data, DIGEST_SIZE) == 0)
        return read;
    known_digests_forget(file->known, file->key);
    errno = ENODATA;
    return refuse_unread(file);
}

static bool pack_fill(pack_t *pack)
{
    for (size_t i = 0; pack->has_gaps && i < pack->members.count; i++)
        if (pack->members.at[i].unread && !gap_fill(pack, &pack->members.at[i]))
            return false;
    pack->has_gaps = false;
    return true;
}

static bool pack_read(void *context, uint64_t offset, void *buffer, size_t size)
{
    pack_t *pack = context;

    if (!pack_fill(pack))
        return false;
    memcpy(buffer, pack->bytes.at + offset, size);
    return true;
}

static void pack_on_end(void *context, bool stored)
{
    pack_t *pack = context;

    (void)stored;
    free(pack->bytes.at);
    free(pack->members.at);
    free(pack);
}

/* Takes the pack's bytes and members. */
static outgoing_t pack_outgoing(pack_t *pack, const char *series, const char *shown,
                                digest_t digest)
{
    outgoing_t blob = {series,
                       shown,
                       digest,
                       pack->bytes.count,
                       pack_read,
                       pack_on_end,
                       mem_copy(pack, sizeof *pack),
                       pack->has_gaps,
                       !pack->has_gaps};

    *pack = (pack_t){0};
    return blob;
}

/* The same files in the same order make the same pack. */
static bool pack_digest(packer_t *self, digest_t *digest)
{
    pack_t *pack = &self->pack;
    bytes_t digests = {0};

    for (size_t i = 0; i < pack->members.count; i++)
        bytes_append(&digests, pack->members.at[i].item->entry.digest.data, DIGEST_SIZE);

    digest_key_t key = digest_key_of(digests.at, digests.count);

    free(digests.at);
    if (known_digests_find(self->known, key, digest))
        return true;
    if (!pack_fill(pack))
        return false;
    *digest = digest_of(pack->bytes.at, pack->bytes.count);
    known_digests_add(self->known, key, digest);
    return true;
}

static bool pack_flush(packer_t *self)
{
    digest_t digest;

    if (self->pack.members.count == 0)
        return true;
    if (!pack_digest(self, &digest))
        return false;

    const char *series =
        arena_format(&self->gather->arena, "pack:%s", self->pack.members.at->item->entry.path);
    outgoing_t blob = pack_outgoing(&self->pack, series, PACK_SHOWN, digest);

    return blob_add(self, &blob, self->pack_blob);
}

/* Leaves its bytes after the end of the pack. */
static bool small_file_hash(packer_t *self, attached_t *file, digest_t *digest)
{
    uint8_t *data = self->pack.bytes.at + self->pack.bytes.count;

    meter_show(&self->meter, "reading", PACK_SHOWN, self->pack.bytes.count);
    if (!file_read(file, 0, data, file->item->entry.size))
        return false;
    *digest = digest_of(data, file->item->entry.size);
    return true;
}

/* A file's own bytes decide whether its pack ends with it, so that an edit elsewhere leaves the
 * other packs as they were, and they are not sent again. */
static bool small_file_add(packer_t *self, attached_t *file, Pb__FileEntry *entry)
{
    uint32_t chance;

    if (entry->size == 0)
        return true;
    if (self->pack.bytes.count == 0)
        self->pack_blob = blob_place_take(self);
    entry->blob = self->pack_blob;
    entry->offset = self->pack.bytes.count;
    self->pack.bytes.count += entry->size;
    self->pack.has_gaps |= file->unread;
    VECTOR_PUSH(self->pack.members, *file);
    memcpy(&chance, entry->digest.data, sizeof chance);
    return (chance % PACK_TYPICAL >= entry->size && self->pack.bytes.count < PACK_LIMIT) ||
           pack_flush(self);
}

static const char *file_shown(const packer_t *self, const attached_t *file)
{
    return arena_format(&self->gather->arena, "'%s'", file->item->source);
}

static bool large_file_hash(packer_t *self, attached_t *file, digest_t *digest)
{
    digester_t *digester = digester_new();
    const char *shown = file_shown(self, file);
    uint64_t size = file->item->entry.size;
    bool going = true;

    for (uint64_t from = 0; going && from < size; from += HASH_STEP) {
        meter_show(&self->meter, "reading", shown, from);
        going =
            (digester_add_file_in_threads(digester, file->fd, from, MIN(from + HASH_STEP, size)) ||
             refuse_unread(file)) &&
            cluster_go_on(self->gather->jm) &&
            (uploads_poll(self->sender.uploads) || refuse_unsent(self, shown));
    }
    *digest = digester_finish(&digester);
    return going;
}

static void file_on_end(void *context, bool stored)
{
    attached_t *file = context;

    if (!stored && error_is(FAULT_INPUT)) /* its bytes may not have that digest */
        known_digests_forget(file->known, file->key);
    fs_close_quietly(file->fd);
    free(file);
}

/* Takes the file's descriptor. */
static bool large_file_add(packer_t *self, attached_t *file, Pb__FileEntry *entry)
{
    outgoing_t blob = {
        .series = arena_format(&self->gather->arena, "file:%s", entry->path),
        .shown = file_shown(self, file),
        .digest = *(const digest_t *)entry->digest.data,
        .size = entry->size,
        .source = file_read,
        .on_end = file_on_end,
        .context = mem_copy(file, sizeof *file),
        .unread = file->unread,
    };

    file->fd = -1;
    entry->blob = blob_place_take(self);
    return blob_add(self, &blob, entry->blob);
}

static bool file_digest(packer_t *self, attached_t *file, bool is_small, digest_t *digest)
{
    file->key = file_version_key(&file->status);
    file->unread = known_digests_find(self->known, file->key, digest);
    if (file->unread)
        return true;

    bool settled = file_version_settle(file->fd, &file->status);

    if (!(is_small ? small_file_hash : large_file_hash)(self, file, digest))
        return false;
    if (settled && file_version_is_same(file->fd, file->key))
        known_digests_add(self->known, file->key, digest);
    return true;
}

/* The size is taken anew, since an editor may have put another file there since the walk. */
static bool opened_add(packer_t *self, attached_t *file)
{
    Pb__FileEntry *entry = &file->item->entry;
    bool is_small = (uint64_t)file->status.st_size < LARGE_FILE;
    digest_t digest;

    entry->size = (uint64_t)file->status.st_size;
    VECTOR_RESERVE(self->pack.bytes, is_small ? entry->size : 0);
    if (!file_digest(self, file, is_small, &digest))
        return false;
    entry->digest = digest_keep(self, &digest);
    return (is_small ? small_file_add : large_file_add)(self, file, entry);
}

static bool file_add(packer_t *self, gathered_t *item)
{
    attached_t file = {.item = item, .known = self->known};
    bool added = file_open(&file) && opened_add(self, &file);

    fs_close_quietly(file.fd);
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
    char *top = gather->top ? arena_string(&gather->arena, gather->top)
                            : file_path_folder(&gather->arena, gather->here);

    for (gathered_t *item = NULL; (item = gather_next(gather, item));)
        while (!file_path_within(top, item->entry.path) && !file_path_within(item->entry.path, top))
            top[file_path_folder_length(top)] = '\0';
    return top;
}

/* Takes the bytes if it can send them. */
static bool manifest_put(packer_t *self, pack_t *encoded, digest_t *digest)
{
    if (encoded->bytes.count > MANIFEST_LIMIT)
        return error_set(FAULT_INPUT,
                         "the list of attached files is over %lu MiB: attach fewer, or pack them "
                         "in an archive",
                         MANIFEST_LIMIT / MIB);
    *digest = digest_of(encoded->bytes.at, encoded->bytes.count);

    const char *series = arena_format(&self->gather->arena, "manifest:%s", self->gather->here);
    outgoing_t blob = pack_outgoing(encoded, series, "the list of files", *digest);

    self->meter.total += blob.size;
    return (blob_send(&self->sender, &blob, &(sent_patch_t){0}) &&
            uploads_finish(self->sender.uploads)) ||
           refuse_unsent(self, PACK_SHOWN);
}

static bool manifest_send(packer_t *self, digest_t *digest)
{
    gather_t *gather = self->gather;
    const char *top = top_choose(gather);
    Pb__Manifest manifest = PB__MANIFEST__INIT;
    pack_t encoded = {0};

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
    manifest.patches = self->patches.at;
    manifest.n_patches = self->patches.count;
    manifest.work = (char *)file_path_within(top, gather->here);
    wire_encode(&manifest, &encoded.bytes);

    bool sent = manifest_put(self, &encoded, digest);

    free(encoded.bytes.at);
    return sent;
}

bool pack_send(gather_t *gather, draft_t *draft)
{
    packer_t self = {gather, memos_open(&gather->arena),
                     .meter = meter_begin(gather->jm, gather->bytes),
                     .only_lists = draft->options.preview};
    digest_t digest;

    self.sender = (blob_sender_t){gather->jm,
                                  draft->key,
                                  &self.memos,
                                  &self.meter,
                                  uploads_new(gather->jm, &self.meter),
                                  draft->options.ephemeral};
    self.known = known_digests_open(&self.memos);
    gather_folder(gather, gather->here);

    bool sent = cluster_wake(gather->jm) && files_add(&self, false) && files_add(&self, true) &&
                manifest_send(&self, &digest);

    if (sent)
        draft->spec.manifest =
            (ProtobufCBinaryData){DIGEST_SIZE, arena_copy(&draft->arena, &digest, DIGEST_SIZE)};
    for (size_t i = 0; sent && i < self.entries.count; i++)
        if (self.entries.at[i]->size >= LARGE_FILE && !self.entries.at[i]->on_demand)
            draft_note_blob(draft, self.entries.at[i]->digest, self.entries.at[i]->size);
    uploads_destroy(&self.sender.uploads);
    meter_end(&self.meter);
    known_digests_close(&self.known);
    memos_close(&self.memos);
    free(self.pack.members.at);
    free(self.patches.at);
    free(self.entries.at);
    free(self.blobs.at);
    free(self.pack.bytes.at);
    return sent;
}
