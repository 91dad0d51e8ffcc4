#include "jobmanager/files/rehash.h"

#include "common/base/fs.h"
#include "common/base/log.h"
#include "common/files/id_hash.h"
#include "common/files/results_stream.h"
#include "common/task/manifest.h"
#include "jobmanager/files/trailer.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OBSOLETE_LIST "obsolete"
#define OLD_HASH_SIZE 24 /* the rest of an old digest was a weaker checksum */

typedef struct {
    digest_t old, now;
} digests_t;

void rehash_free(rehash_t *self)
{
    tdestroy(self->known, free);
    tdestroy(self->kept, free);
}

void rehash_begin_job(rehash_t *self, const job_folder_t *folder)
{
    self->folder = *folder;
}

static int path_order(const void *one, const void *other)
{
    return strcmp(one, other);
}

static bool path_is_kept(const rehash_t *self, const char *path)
{
    return tfind(path, &self->kept, path_order) != NULL;
}

static void path_keep(rehash_t *self, const char *path)
{
    if (!path_is_kept(self, path))
        tsearch(mem_string(path), &self->kept, path_order);
}

bool rehash_finish(rehash_t *self)
{
    glob_t found = {0};
    bytes_t list = {0};
    fault_t ignored;

    glob("{" FILES_FOLDER "," BLOBS_FOLDER "}/*/*", GLOB_NOSORT | GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!path_is_kept(self, found.gl_pathv[i]))
            bytes_append(&list, found.gl_pathv[i], strlen(found.gl_pathv[i]) + 1);
    globfree(&found);
    errno = self->error;

    bool finished =
        !self->error &&
        (list.count ? fs_replace_file(OBSOLETE_LIST, list.at, list.count, 0600, &ignored)
                    : unlink(OBSOLETE_LIST) == 0 || errno == ENOENT) &&
        fs_sync_disk(".");

    free(list.at);
    return finished;
}

void rehash_remove_obsolete(void)
{
    bytes_t list = {0};
    fault_t ignored;

    if (fs_read_file(OBSOLETE_LIST, SIZE_MAX, &list, &ignored)) {
        for (size_t at = 0; at < list.count; at += strlen((char *)list.at + at) + 1)
            unlink((char *)list.at + at);
        if (fs_sync_disk(".") && unlink(OBSOLETE_LIST) == 0)
            fs_sync_folder(".");
    }
    free(list.at);
}

static void failure_note(rehash_t *self, const char *path)
{
    if (errno == ENOENT || stored_is_lost(errno))
        log_fault("the stored file '%s' is damaged or missing", path);
    else if (!self->error)
        self->error = errno;
    path_keep(self, path);
}

static int digest_order(const void *one, const void *other)
{
    return memcmp(one, other, DIGEST_SIZE);
}

static const digests_t *known_find(const rehash_t *self, const uint8_t *old)
{
    digests_t **found = tfind(old, &self->known, digest_order);

    return found ? *found : NULL;
}

static void known_add(rehash_t *self, const uint8_t *old, digest_t now)
{
    digests_t pair = {*(const digest_t *)old, now};

    if (!known_find(self, old))
        tsearch(mem_copy(&pair, sizeof pair), &self->known, digest_order);
}

/* Gives today's digest of those bytes, if `stored` vouches for them. A crash may have left it
 * overwritten with today's, wholly or in part. */
static bool range_rehash(int fd, uint64_t from, uint64_t size, const uint8_t *stored, digest_t *now)
{
    digester_t *digester = digester_new();
    id_hash_t hash = id_hash_begin();
    uint8_t buffer[64 * KIB];

    for (uint64_t done = 0, step; done < size; done += step) {
        step = MIN(sizeof buffer, size - done);
        if (!fs_read_at(fd, buffer, step, from + done)) {
            digester_destroy(&digester);
            return false;
        }
        digester_add(digester, buffer, step);
        id_hash_add(&hash, buffer, step);
    }

    digest_t old = id_hash_end(&hash);

    *now = digester_finish(&digester);
    errno = EBADMSG;
    for (size_t i = 0; i < OLD_HASH_SIZE; i++)
        if (stored[i] != old.bytes[i] && stored[i] != now->bytes[i])
            return false;
    return true;
}

static char *blob_path(const rehash_t *self, arena_t *arena, const uint8_t *digest)
{
    return stored_path(arena, &(stored_name_t){self->folder, .digest = *(const digest_t *)digest});
}

static bool link_ensure(rehash_t *self, const char *from, const char *to)
{
    path_keep(self, to);
    return link(from, to) == 0 || errno == EEXIST;
}

static char *pool_prepare(const rehash_t *self, arena_t *arena, const digest_t *digest)
{
    mkdir(arena_format(arena, BLOBS_FOLDER "/%u", self->folder.owner), 0700);
    return stored_pool_path(arena, self->folder.owner, digest);
}

/* A copy that was found sound for another job of this owner serves this one too. */
static bool blob_convert(rehash_t *self, arena_t *arena, const uint8_t *old, digest_t *now)
{
    const digests_t *known = known_find(self, old);
    char *path = blob_path(self, arena, old);

    if (known && path_is_kept(self, stored_pool_path(arena, self->folder.owner, &known->now))) {
        *now = known->now;
    } else {
        int fd = open(path, O_RDONLY | O_CLOEXEC);

        if (fd < 0 ||
            !fs_close(fd, range_rehash(fd, 0, (uint64_t)lseek(fd, 0, SEEK_END), old, now)) ||
            !link_ensure(self, path, pool_prepare(self, arena, now)))
            return false;
        known_add(self, old, *now);
    }

    char *renamed = blob_path(self, arena, now->bytes);

    return link_ensure(self, stored_pool_path(arena, self->folder.owner, now), renamed) ||
           (errno == EMLINK && link_ensure(self, path, renamed));
}

void rehash_blob(rehash_t *self, uint8_t *digest)
{
    arena_t arena = {0};
    digest_t now;

    if (blob_convert(self, &arena, digest, &now))
        memcpy(digest, &now, DIGEST_SIZE);
    else
        failure_note(self, blob_path(self, &arena, digest));
    arena_clear(&arena);
}

/* Its blob has its new name already. */
static void entry_rehash(rehash_t *self, const Pb__Manifest *manifest, Pb__FileEntry *entry)
{
    const digests_t *known = known_find(self, entry->digest.data);
    digest_t now = known ? known->now : digest_of("", 0);

    if (!known && entry->size > 0) {
        arena_t arena = {0};
        char *path = blob_path(self, &arena, manifest->blobs[entry->blob].data);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        bool sound = fd >= 0 && fs_close(fd, range_rehash(fd, entry->offset, entry->size,
                                                          entry->digest.data, &now));

        if (!sound)
            failure_note(self, path);
        arena_clear(&arena);
        if (!sound)
            return;
        known_add(self, entry->digest.data, now);
    }
    memcpy(entry->digest.data, &now, DIGEST_SIZE);
}

static bool manifest_store(rehash_t *self, arena_t *arena, const Pb__Manifest *manifest,
                           uint8_t *digest)
{
    bytes_t encoded = {0};
    fault_t ignored;

    wire_encode(manifest, &encoded);

    digest_t now = digest_of(encoded.at, encoded.count);
    char *pooled = pool_prepare(self, arena, &now);
    bool stored = (access(pooled, F_OK) == 0 ||
                   fs_replace_file(pooled, encoded.at, encoded.count, 0600, &ignored)) &&
                  link_ensure(self, pooled, blob_path(self, arena, now.bytes));

    path_keep(self, pooled);
    if (stored)
        memcpy(digest, &now, DIGEST_SIZE);
    free(encoded.at);
    return stored;
}

static Pb__Manifest *manifest_load(arena_t *arena, int fd, const uint8_t *digest)
{
    uint64_t size = MIN((uint64_t)lseek(fd, 0, SEEK_END), MANIFEST_LIMIT);
    void *encoded = arena_alloc(arena, size);
    manifest_t checked = {0};
    fault_t ignored;
    digest_t now;

    if (!range_rehash(fd, 0, size, digest, &now) || !fs_read_at(fd, encoded, size, 0))
        return NULL;

    bool valid = manifest_decode(&checked, encoded, size, &ignored);

    manifest_free(&checked);
    errno = EBADMSG;
    return valid ? wire_decode_as(arena, &pb__manifest__descriptor, encoded, size) : NULL;
}

void rehash_manifest(rehash_t *self, uint8_t *digest)
{
    arena_t arena = {0};
    char *path = blob_path(self, &arena, digest);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Pb__Manifest *manifest = fd >= 0 ? manifest_load(&arena, fd, digest) : NULL;

    if (fd >= 0)
        fs_close(fd, false);
    for (size_t i = 0; manifest && i < manifest->n_blobs; i++)
        rehash_blob(self, manifest->blobs[i].data);
    for (size_t i = 0; manifest && i < manifest->n_entries; i++)
        if (manifest->entries[i]->kind == PB__FILE_ENTRY__KIND__FILE &&
            manifest->entries[i]->digest.len == DIGEST_SIZE)
            entry_rehash(self, manifest, manifest->entries[i]);
    if (!manifest || !manifest_store(self, &arena, manifest, digest))
        failure_note(self, path);
    arena_clear(&arena);
}

/* The size of the file that follows the entry at `*at`, which moves past the entry; -1 if there is
 * no file. Past a malformed entry is the end, as where a failed attempt's stream was cut short. */
static bool result_skip(int fd, uint64_t *at, uint64_t end, int64_t *file_size)
{
    uint8_t encoded[RESULT_ENTRY_LIMIT];
    uint64_t left = end - *at;
    uint32_t length = UINT32_MAX;
    arena_t arena = {0};

    if (left >= sizeof length && !fs_read_at(fd, &length, sizeof length, *at))
        return false;
    length = le32toh(length);

    bool fits = length <= sizeof encoded && sizeof length + length <= left;

    if (fits && !fs_read_at(fd, encoded, length, *at + sizeof length))
        return false;

    const Pb__FileEntry *entry =
        fits ? result_entry_decode(&arena, encoded, length, left - sizeof length - length) : NULL;

    *at = entry ? *at + sizeof length + length : end;
    *file_size = entry && entry->kind == PB__FILE_ENTRY__KIND__FILE ? (int64_t)entry->size : -1;
    arena_clear(&arena);
    return true;
}

static bool results_rehash(int fd, uint64_t end)
{
    digest_t stored, now;
    int64_t size;

    for (uint64_t at = 0; at < end;) {
        if (!result_skip(fd, &at, end, &size))
            return false;
        if (size < 0)
            continue;

        uint64_t digest_at = at + (uint64_t)size;

        if (!fs_read_at(fd, &stored, DIGEST_SIZE, digest_at) ||
            !range_rehash(fd, at, (uint64_t)size, stored.bytes, &now) ||
            lseek(fd, (off_t)digest_at, SEEK_SET) < 0 || !fs_write_all(fd, &now, DIGEST_SIZE))
            return false;
        at = digest_at + DIGEST_SIZE;
    }
    return true;
}

void rehash_inline_files(rehash_t *self, uint8_t *stream, size_t size)
{
    int fd = memfd_create("files", MFD_CLOEXEC);

    if (fd < 0 || !fs_close(fd, fs_write_all(fd, stream, size) &&
                                    (results_rehash(fd, size) || errno == EBADMSG) &&
                                    fs_read_at(fd, stream, size, 0)))
        self->error = self->error ?: errno;
}

void rehash_stream(rehash_t *self, uint32_t task, uint32_t attempt, Pb__Stream stream,
                   uint64_t size)
{
    arena_t arena = {0};
    char *path =
        stored_path(&arena, &(stored_name_t){self->folder, task, attempt, .stream = stream});
    int fd = open(path, O_RDWR | O_CLOEXEC);

    if (fd < 0 || !fs_close(fd, (stream != PB__STREAM__FILES || results_rehash(fd, size)) &&
                                    trailer_make(fd, path, size)))
        failure_note(self, path);
    path_keep(self, path);
    arena_clear(&arena);
}
