/* A file takes its name only when all of it has its sender's digest and is on disk. After any
 * failure to write, sync or close, pages may be lost, so all that has come is thrown away. */
#include "common/base/fs.h"
#include "common/base/log.h"
#include "common/files/file_checksum.h"
#include "jobmanager/files/disk.h"
#include "jobmanager/files/serving.h"
#include "jobmanager/files/trailer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESTARTS_LIMIT 2
#define FOLDER_LOCKS 64

static bool fail_with(int cause)
{
    errno = cause;
    return false;
}

bool file_store_name_keep(const char *path, const char *folder)
{
    if (fs_sync_folder(folder))
        return true;

    int cause = errno;

    remove(path);
    return fail_with(cause);
}

bool file_store_folder_ensure(const char *path, const char *parent)
{
    /* So that none finds it before its sync. Another folder seldom has the same lock. */
    static pthread_mutex_t turns[FOLDER_LOCKS] = {[0 ... FOLDER_LOCKS - 1] =
                                                      PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_t *turn = &turns[file_checksum_of(path, strlen(path)) % FOLDER_LOCKS];

    pthread_mutex_lock(turn);

    bool exists = mkdir(path, 0700) == 0 ? file_store_name_keep(path, parent) : errno == EEXIST;

    pthread_mutex_unlock(turn);
    return exists;
}

static char *place_pool_path(const place_t *place)
{
    return stored_pool_path(place->arena, place->name.folder.owner, &place->name.digest);
}

/* Gives the job the file at `from`, by link() or rename(). */
static bool job_give(const place_t *place, const char *from, int give(const char *, const char *))
{
    char *folder = file_store_folder_path(place->arena, &place->name.folder);

    if (!file_store_folder_ensure(folder, FILES_FOLDER))
        return false;
    return give(from, place->path) == 0 ? file_store_name_keep(place->path, folder)
                                        : errno == EEXIST && fs_sync_folder(folder);
}

static check_t blob_find(const place_t *place, part_t *part, const Pb__Put *put)
{
    const char *copy = access(place->path, F_OK) == 0 ? place->path : place_pool_path(place);
    check_t check = blob_check(place, part, copy, put->size);

    return check < CHECK_SOUND || job_give(place, copy, link) ? check : CHECK_LACKING;
}

/* Its sender may have missed the last reply. */
static bool stream_is_held(const place_t *place, const Pb__Put *put)
{
    int fd = open(place->path, O_RDONLY | O_CLOEXEC);
    trailer_t trailer;

    return fd >= 0 &&
           fs_close(fd, trailer_read(fd, place->path, &trailer) && trailer.size == put->size &&
                            memcmp(&trailer.digest, put->digest.data, DIGEST_SIZE) == 0) &&
           job_give(place, place->path, link);
}

/* A new blob replaces one of that name, which is damaged. */
static bool blob_file(const place_t *place)
{
    char *pool = arena_format(place->arena, BLOBS_FOLDER "/%u", place->name.folder.owner);

    if (access(place_pool_path(place), F_OK) == 0)
        file_store_distrust(place->arena, &place->name);
    unlink(place->path);
    if (!file_store_folder_ensure(pool, BLOBS_FOLDER) || !job_give(place, place->part, link) ||
        rename(place->part, place_pool_path(place)) != 0)
        return false;
    file_store_repair(place->arena, &place->name);
    return true;
}

/* Hashes what an earlier run of the manager received. More than was announced is a trailer that was
 * cut short, or another file's. */
static bool part_resume(part_t *part, int fd, uint64_t most)
{
    uint64_t size = MIN((uint64_t)lseek(fd, 0, SEEK_END), most);

    part->digester = digester_new();
    part->resumed = size > 0;
    return ftruncate(fd, (off_t)size) == 0 &&
           digester_add_file_in_threads(part->digester, fd, 0, size);
}

/* Appends those of the bytes that are new. */
static bool part_append(part_t *part, int fd, const Pb__Put *put)
{
    uint64_t size = digester_size(part->digester), end = put->offset + put->data.len;

    if (put->offset > size || end <= size)
        return true;

    const uint8_t *fresh = put->data.data + (size - put->offset);

    if (!fs_write_all(fd, fresh, end - size))
        return false;
    digester_add(part->digester, fresh, end - size);
    /* This also keeps the last sync short, and with it the database's syncs. */
    fs_pass_through(fd, size, end);
    return true;
}

static bool part_write(const place_t *place, part_t *part, int fd, const Pb__Put *put,
                       Pb__Stored *stored)
{
    if ((!part->digester && !part_resume(part, fd, put->size)) || !part_append(part, fd, put))
        return false;
    stored->size = digester_size(part->digester);
    if (stored->size < put->size || (stored->size > put->size && !put->finish))
        return true;
    if (memcmp(digester_peek(part->digester).bytes,
               place->name.task ? put->digest.data : place->name.digest.bytes, DIGEST_SIZE) != 0)
        return fail_with(EBADMSG);
    part->confirmed = stored->size;
    stored->complete = put->finish;
    return !put->finish ||
           ((!place->name.task || trailer_write(fd, place->path, &part->digester)) &&
            fdatasync(fd) == 0);
}

bool part_put(const place_t *place, part_t *part, const Pb__Put *put, Pb__Stored *stored)
{
    int fd = open(part->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    if (fd < 0 && errno == ENOENT && (mkdir(PARTS_FOLDER, 0700) == 0 || errno == EEXIST))
        fd = open(part->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    if (part->digester && (uint64_t)lseek(fd, 0, SEEK_END) != digester_size(part->digester))
        return fs_close(fd, fail_with(EIO));
    return fs_close(fd, part_write(place, part, fd, put, stored)) &&
           (!stored->complete ||
            (place->name.task ? job_give(place, part->path, rename) : blob_file(place)));
}

/* Room is asked for all that is still to come, so what cannot fit never fills the disk. Results may
 * use half of the reserve that new work has to leave. */
static bool put_fits(const place_t *place, const Pb__Put *put, uint64_t here)
{
    uint64_t reserve = place->file_store->reserve / (place->name.task ? 2 : 1);

    if (put->size > OUTPUT_LIMIT)
        return fail_with(EFBIG);
    if (here < put->size && put->size - here > place->allowance->room) {
        place->allowance->wanted = put->size;
        return fail_with(EDQUOT);
    }
    return here >= put->size || disk_free_bytes() >= reserve + put->size - here ||
           fail_with(ENOSPC);
}

static bool put_is_consistent(const place_t *place, const Pb__Put *put)
{
    return put->offset <= put->size && put->data.len <= put->size - put->offset &&
           (!place->name.task || put->digest.len == DIGEST_SIZE);
}

/* Bytes that were wrong as they came would be wrong again. */
static bool part_restart(part_t *part, Pb__Stored *stored)
{
    if ((errno == EBADMSG && !part->resumed) || part->restarts == RESTARTS_LIMIT)
        return false;
    log_fault("cannot store '%s', so it is sent again: %m", part->path);
    part_empty(part);
    part->restarts++;
    stored->size = 0;
    stored->complete = false;
    return true;
}

/* Whether the job can have the file without its being sent. */
static check_t copy_find(const place_t *place, part_t *part, const Pb__Put *put)
{
    if (part->digester)
        return CHECK_LACKING;
    if (place->name.task)
        return stream_is_held(place, put) ? CHECK_TRUSTED : CHECK_LACKING;
    return blob_find(place, part, put);
}

bool file_store_put(const place_t *place, const Pb__Put *put, Pb__Stored *stored)
{
    if (!put_is_consistent(place, put))
        return fail_with(EBADMSG);

    part_t *part = part_ensure(place->file_store, place->part);
    check_t copy = copy_find(place, part, put);

    if (copy == CHECK_UNFINISHED)
        return fail_with(EINPROGRESS);

    struct stat status;
    uint64_t here = stat(place->part, &status) == 0 ? (uint64_t)status.st_size : 0;
    bool held = copy != CHECK_LACKING;
    bool taken = held || (put_fits(place, put, here) &&
                          (part_put(place, part, put, stored) || part_restart(part, stored)));

    if (held) {
        stored->size = put->size;
        stored->complete = true;
    }
    if (taken && !stored->complete && put->original.len && !place->name.task)
        part_patch(place, part, put, stored);
    if (taken && stored->complete && !place->name.task) {
        file_store_note_use(place->arena, &place->name);
        if (put->file->spare)
            file_store_spare(&place->name);
        blob_trust(place, copy != CHECK_TRUSTED);
        if (part->digester)
            leaves_memo_put(&place->file_store->leaves, &place->name.digest, &part->digester);
    }
    place->allowance->change = (int64_t)((taken && !held ? stored->size : 0) - here);
    if (!taken || stored->complete)
        file_store_drop_part(place->file_store, &place->name);
    return taken;
}
