/* These run on the store's thread. They read complete files, and add names that nobody can ask for
 * until a later commit. A shared stream is a hard link, so it outlasts the job that made it. */
#include "jobmanager/files/sharing.h"

#include "common/base/fs.h"
#include "common/files/results_fingerprint.h"
#include "jobmanager/files/file_store.h"
#include "jobmanager/files/serving.h"
#include "jobmanager/files/trailer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static stored_name_t name_of(const stream_name_t *stream)
{
    return (stored_name_t){stream->folder, stream->task, stream->attempt, .stream = stream->stream};
}

static char *path_of(arena_t *arena, const stream_name_t *stream)
{
    stored_name_t name = name_of(stream);

    return stored_path(arena, &name);
}

static bool blob_read(const job_folder_t *folder, const digest_t *digest, size_t limit,
                      bytes_t *bytes)
{
    arena_t arena = {0};
    fault_t ignored;
    bool read = fs_read_file(stored_path(&arena, &(stored_name_t){*folder, .digest = *digest}),
                             limit, bytes, &ignored);

    arena_clear(&arena);
    return read && memcmp(digest_of(bytes->at, bytes->count).bytes, digest, DIGEST_SIZE) == 0;
}

static bool stream_check(const char *path, bool wholly, trailer_t *trailer)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd >= 0 &&
           fs_close(fd, trailer_read(fd, path, trailer) && (!wholly || trailer_verify(fd, path)));
}

static bool fingerprint(const stream_name_t *stream, digest_t *digest)
{
    arena_t arena = {0};
    const char *path = path_of(&arena, stream);
    trailer_t trailer;
    bool found = stream_check(path, false, &trailer);

    if (found)
        *digest = trailer.digest;
    if (found && stream->stream == PB__STREAM__FILES)
        results_fingerprint(path, trailer.size, digest);
    arena_clear(&arena);
    return found;
}

static share_t stream_link(arena_t *arena, const stream_name_t *from, const stream_name_t *to,
                           uint64_t size)
{
    stored_name_t source = name_of(from);
    const char *earlier = stored_path(arena, &source), *path = path_of(arena, to);
    trailer_t trailer;

    if (access(stored_damage_path(arena, &source), F_OK) == 0)
        return SHARE_DAMAGED;
    if (!stream_check(earlier, size <= SHARE_CHECKED, &trailer))
        return stored_is_lost(errno) ? SHARE_DAMAGED : SHARE_ABSENT;
    if (trailer.size != size)
        return SHARE_DAMAGED;
    unlink(path);
    return file_store_folder_ensure(file_store_folder_path(arena, &to->folder), FILES_FOLDER) &&
                   trailer_allow(path, &trailer) && link(earlier, path) == 0
               ? SHARE_DONE
               : SHARE_ABSENT;
}

static share_t share(const stream_name_t *from, const stream_name_t *to, uint64_t size)
{
    arena_t arena = {0};
    share_t shared = stream_link(&arena, from, to, size);

    arena_clear(&arena);
    return shared;
}

static void unshare_stream(const stream_name_t *stream)
{
    arena_t arena = {0};

    unlink(path_of(&arena, stream));
    arena_clear(&arena);
}

static bool folder_sync(const job_folder_t *folder)
{
    arena_t arena = {0};
    bool synced = fs_sync_folder(file_store_folder_path(&arena, folder)) || errno == ENOENT;

    arena_clear(&arena);
    return synced;
}

const store_files_t STORED_FILES = {blob_read, fingerprint, share, unshare_stream, folder_sync};
