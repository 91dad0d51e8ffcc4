#include "worker/guardian/files/cache_patches.h"

#include "common/base/fs.h"
#include "common/files/patch.h"
#include "worker/guardian/files/cache_access.h"
#include "worker/guardian/files/cache_turn.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEP MIB

static cache_entry_t entry_of(ProtobufCBinaryData digest)
{
    cache_entry_t entry = {0};

    memcpy(&entry.digest, digest.data, DIGEST_SIZE);
    return entry;
}

/* It is not checked, since what is made from it is. So one that a restart made a draft will do. */
static int original_open(const guardian_t *guardian, const Pb__BlobPatch *patch)
{
    cache_entry_t original = entry_of(patch->original);
    char *path = cache_access_path(guardian, &original), *draft = cache_draft_path(path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        fd = open(draft, O_RDONLY | O_CLOEXEC);
    free(draft);
    free(path);
    return fd;
}

/* A draft is the quicker way to it. */
static bool blob_is_missing(const guardian_t *guardian, const cache_entry_t *blob)
{
    char *path = cache_access_path(guardian, blob), *draft = cache_draft_path(path);
    bool missing = access(draft, F_OK) != 0 && access(path, F_OK) != 0;

    free(draft);
    free(path);
    return missing;
}

static bool blob_write(guardian_t *guardian, int fd, int patch, int original,
                       const cache_entry_t *blob, uint64_t size)
{
    digester_t *digester = digester_new();
    void *buffer = mem_resize(NULL, STEP);
    patch_cursor_t cursor = {0};

    for (uint64_t at = 0; at < size; at += STEP) {
        size_t step = MIN(STEP, size - at);

        if (!patch_read(&cursor, patch, original, buffer, step, at) ||
            !fs_write_all(fd, buffer, step) || !cache_turn_may_go_on(guardian))
            break;
        digester_add(digester, buffer, step);
    }
    free(buffer);
    return digester_confirms(&digester, blob->digest.bytes);
}

static void blob_make(guardian_t *guardian, int patch, int original, const cache_entry_t *blob)
{
    char *path = cache_access_path(guardian, blob);
    int fd = open(guardian->cache, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    uint64_t size = 0;

    if (fd >= 0 && fs_close(fd, patch_made_size(patch, &size) &&
                                    blob_write(guardian, fd, patch, original, blob, size) &&
                                    cache_access_link(fd, AT_FDCWD, path))) {
        cache_checks_note(guardian->cache, path);
        cache_access_announce(guardian, size);
    }
    free(path);
}

/* During a turn at the original, so that the other slots find it made. */
static void patch_apply(guardian_t *guardian, const Pb__BlobPatch *named, const cache_entry_t *blob)
{
    cache_entry_t entry = entry_of(named->patch);
    cache_check_t turn;
    fault_t ignored;
    int original = original_open(guardian, named);
    int patch = original >= 0 ? cache_access_open(guardian, &entry, &ignored) : -1;

    if (patch >= 0 && cache_turn_begin(&turn, guardian, original, CACHE_TURN_PREPARES)) {
        if (blob_is_missing(guardian, blob))
            blob_make(guardian, patch, original, blob);
        cache_turn_end(&turn, guardian);
    }
    fs_close_quietly(patch);
    fs_close_quietly(original);
}

static bool entry_is_among(const cache_entry_t *entry, const cache_entry_t *all, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (memcmp(entry, &all[i], sizeof *entry) == 0)
            return true;
    return false;
}

void cache_patches_apply(guardian_t *guardian, const manifest_t *manifest,
                         const cache_entry_t *wanted, size_t count)
{
    for (size_t i = 0; i < manifest->patch_count && !guardian->preparation.stopped; i++) {
        const cache_entry_t *blob = &manifest->blobs[manifest->patches[i]->blob];

        if (entry_is_among(blob, wanted, count) && blob_is_missing(guardian, blob))
            patch_apply(guardian, manifest->patches[i], blob);
    }
}
