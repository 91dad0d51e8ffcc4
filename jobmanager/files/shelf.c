/* Put and Get. */
#include "jobmanager/files/shelf.h"

#include "common/digest.h"
#include "common/fs.h"
#include "jobmanager/files/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define UPLOADS_KEPT 256
#define READINGS_KEPT 61

/* A blob on its way in. Its hash is kept running, so that finishing needs no second pass. */
typedef struct {
    char *path;
    digester_t *digester;
    uint64_t hashed, used_at;
} upload_t;

/* A large file's latest Get. Only a sole reader lets go of its pages, which others would need. */
typedef struct {
    ino_t inode;
    uint64_t next;
    bool shared;
} reading_t;

struct shelf {
    uint64_t reserve, turn;
    reading_t readings[READINGS_KEPT]; /* by inode */
    upload_t uploads[UPLOADS_KEPT];
};

typedef struct {
    shelf_t *shelf;
    arena_t *arena;
    Pb__Message *reply;
    uint32_t owner;
    char *folder, *path;
    char *pool, *pooled; /* of a blob */
} place_t;

shelf_t *shelf_new(uint64_t reserve)
{
    shelf_t *self = mem_zeroed(sizeof *self);

    self->reserve = reserve;
    return self;
}

static void upload_end(upload_t *upload)
{
    if (upload->digester)
        digester_finish(&upload->digester);
    free(upload->path);
    *upload = (upload_t){0};
}

void shelf_destroy(shelf_t **self)
{
    for (size_t i = 0; *self && i < UPLOADS_KEPT; i++)
        upload_end(&(*self)->uploads[i]);
    free(*self);
    *self = NULL;
}

static upload_t *upload_for(shelf_t *shelf, const char *path, uint64_t size, bool vouched)
{
    upload_t *upload = shelf->uploads;

    for (upload_t *other = shelf->uploads; other < shelf->uploads + UPLOADS_KEPT; other++) {
        if (other->path && strcmp(other->path, path) == 0) {
            upload = other;
            break;
        }
        upload = other->used_at < upload->used_at ? other : upload;
    }
    if (!upload->path || strcmp(upload->path, path) != 0 || upload->hashed > size) {
        upload_end(upload);
        *upload = (upload_t){.path = mem_string(path),
                             .digester = vouched ? digester_new_checking() : digester_new()};
    }
    upload->used_at = ++shelf->turn;
    return upload;
}

/* Hashes what an earlier run of the manager received. */
static bool upload_catch_up(upload_t *upload, int fd, uint64_t size)
{
    if (!digester_add_file(upload->digester, fd, upload->hashed, size)) {
        upload_end(upload);
        return false;
    }
    upload->hashed = size;
    return true;
}

static void refuse(const place_t *place, Pb__Refusal__Cause cause, char *text)
{
    Pb__Refusal *refusal = wire_set_body(place->arena, place->reply, PB__MESSAGE__BODY_REFUSAL);

    refusal->cause = cause;
    refusal->text = text;
}

static void refuse_for_errno(const place_t *place)
{
    if (errno == ENOSPC || errno == EDQUOT)
        refuse(place, PB__REFUSAL__CAUSE__DISK_FULL,
               "the manager's disk is full: free some space there, or remove old jobs with "
               "'jm destroy'");
    else if (errno == EFBIG)
        refuse(place, PB__REFUSAL__CAUSE__INVALID,
               arena_format(place->arena, "the manager takes no file over %lu GiB",
                            OUTPUT_LIMIT / GIB));
    else if (errno == EBADMSG)
        refuse(place, PB__REFUSAL__CAUSE__INVALID,
               "the file does not match its digest: it may have changed while it was being sent");
    else
        refuse(place, errno == ENOENT ? PB__REFUSAL__CAUSE__NOT_FOUND : PB__REFUSAL__CAUSE__FAILED,
               arena_format(place->arena, "the manager cannot use its copy of the file: %m"));
}

static bool folder_ensure(const char *path, const char *parent)
{
    return mkdir(path, 0700) == 0 ? fs_sync_folder(parent) : errno == EEXIST;
}

/* Appends the part of the data that is new, and leaves it in `fresh`. */
static bool put_append(const Pb__Put *put, int fd, uint64_t reserve, uint64_t *size,
                       ProtobufCBinaryData *fresh)
{
    *fresh = (ProtobufCBinaryData){0};
    if (put->offset > *size || put->offset + put->data.len <= *size)
        return true;
    fresh->data = put->data.data + (*size - put->offset);
    fresh->len = put->data.len - (*size - put->offset);
    errno = *size + fresh->len > OUTPUT_LIMIT ? EFBIG : ENOSPC;
    if (errno == EFBIG || disk_free_bytes() < reserve + fresh->len)
        return false;
    if (!fs_write_all(fd, fresh->data, fresh->len))
        return false;
    /* This also keeps the last sync short, and with it the database's syncs. */
    fs_pass_through(fd, *size, *size + fresh->len);
    *size += fresh->len;
    return true;
}

static int file_open_to_append(const char *path, uint64_t *size)
{
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    *size = fd >= 0 ? (uint64_t)lseek(fd, 0, SEEK_END) : 0;
    return fd;
}

static bool put_ends_file(const Pb__Put *put, uint64_t size)
{
    return put->finish && put->offset + put->data.len == size;
}

/* Results may use half of the reserve that new work has to leave. */
static bool stream_put(const place_t *place, const Pb__Put *put, int *fd, Pb__Stored *stored)
{
    ProtobufCBinaryData fresh;

    if (!folder_ensure(place->folder, FILES_FOLDER) ||
        (*fd = file_open_to_append(place->path, &stored->size)) < 0 ||
        !put_append(put, *fd, place->shelf->reserve / 2, &stored->size, &fresh))
        return false;
    stored->complete = put_ends_file(put, stored->size);
    return !stored->complete || (fdatasync(*fd) == 0 && fs_sync_folder(place->folder));
}

static bool blob_link(const place_t *place, const char *from, Pb__Stored *stored)
{
    struct stat status;

    if (!folder_ensure(place->folder, FILES_FOLDER) ||
        (link(from, place->path) != 0 && errno != EEXIST) || stat(place->path, &status) != 0)
        return false;
    stored->size = (uint64_t)status.st_size;
    stored->complete = true;
    return fs_sync_folder(place->folder);
}

static bool blob_finish(const place_t *place, const Pb__Put *put, upload_t *upload, int fd,
                        Pb__Stored *stored)
{
    char *draft = arena_string(place->arena, upload->path);
    bool confirmed = digester_confirms(&upload->digester, put->file->digest.data);

    upload_end(upload);
    if (!confirmed) {
        unlink(draft);
        errno = EBADMSG;
        return false;
    }
    if (fdatasync(fd) != 0 || !blob_link(place, draft, stored) || rename(draft, place->pooled) != 0)
        return false;
    shelf_mend(place->arena, place->owner, place->pooled);
    return true;
}

/* Only the owner puts by a job's key, and can fool nobody else with a false name, so the checksum
 * is enough. What comes by a job's id may be a task's, and is hashed, in a draft of its own. */
static bool blob_put(const place_t *place, const Pb__Put *put, int *fd, Pb__Stored *stored)
{
    bool vouched = put->file->job == 0;
    char *draft =
        arena_format(place->arena, "%s%s" DRAFT_SUFFIX, place->pooled, vouched ? "" : ".fed");
    ProtobufCBinaryData fresh;

    if (access(place->path, F_OK) == 0 || access(place->pooled, F_OK) == 0) {
        if (blob_link(place, access(place->path, F_OK) == 0 ? place->path : place->pooled, stored))
            return true;
        if (errno != ENOENT && errno != EMLINK)
            return false;
    }
    if (!folder_ensure(place->pool, BLOBS_FOLDER) ||
        (*fd = file_open_to_append(draft, &stored->size)) < 0)
        return false;

    upload_t *upload = upload_for(place->shelf, draft, stored->size, vouched);

    if (!upload_catch_up(upload, *fd, stored->size) ||
        !put_append(put, *fd, place->shelf->reserve, &stored->size, &fresh))
        return false;
    digester_add(upload->digester, fresh.data, fresh.len);
    upload->hashed += fresh.len;

    /* A draft that is longer than the blob is not that blob, and has to go. */
    bool ends = put->finish && put->offset <= stored->size;

    return !ends || blob_finish(place, put, upload, *fd, stored);
}

static void reading_note(shelf_t *shelf, int fd, const struct stat *status, uint64_t from,
                         uint64_t to)
{
    reading_t *reading = &shelf->readings[status->st_ino % READINGS_KEPT];
    bool same = reading->inode == status->st_ino && reading->next < (uint64_t)status->st_size;

    *reading = (reading_t){status->st_ino, to, same && (reading->shared || reading->next != from)};
    if (!reading->shared)
        fs_pass_through(fd, from, to);
}

static bool file_get(const place_t *place, const Pb__Get *get, int *fd)
{
    Pb__Chunk *chunk = wire_set_body(place->arena, place->reply, PB__MESSAGE__BODY_CHUNK);
    struct stat status;

    if (get->damaged && place->pooled)
        shelf_distrust(place->arena, place->owner, place->pooled, place->path);
    chunk->offset = get->offset;
    *fd = open(place->path, O_RDONLY | O_CLOEXEC);
    if (*fd < 0 || fstat(*fd, &status) != 0)
        return errno == ENOENT && !place->pooled && !get->file->backup;
    chunk->size = (uint64_t)status.st_size;
    if (get->offset >= chunk->size)
        return true;
    chunk->data.len = MIN(MIN(get->length, BULK_CHUNK), chunk->size - get->offset);
    chunk->data.data = arena_alloc(place->arena, chunk->data.len);
    if (!fs_read_at(*fd, chunk->data.data, chunk->data.len, get->offset))
        return false;
    if (chunk->size >= FS_PASSING_SIZE)
        reading_note(place->shelf, *fd, &status, get->offset, get->offset + chunk->data.len);
    return true;
}

static void place_locate(place_t *place, const job_folder_t *folder, const Pb__FileRef *file)
{
    place->owner = folder->owner;
    place->folder = shelf_folder_path(place->arena, folder);
    if (file->backup) {
        place->path = BACKUP_ARCHIVE;
    } else if (file->digest.len) {
        digest_name_t name = digest_name(file->digest.data);

        place->path = arena_format(place->arena, "%s/%s", place->folder, name.text);
        place->pool = arena_format(place->arena, BLOBS_FOLDER "/%u", folder->owner);
        place->pooled = arena_format(place->arena, "%s/%s", place->pool, name.text);
    } else {
        place->path = arena_format(place->arena, "%s/%u.%u.%d", place->folder, file->task,
                                   file->attempt, file->stream);
    }
}

void shelf_serve(shelf_t *self, const job_folder_t *folder, const Pb__Message *request,
                 arena_t *arena, Pb__Message *reply)
{
    bool is_put = request->body_case == PB__MESSAGE__BODY_PUT;
    place_t place = {.shelf = self, .arena = arena, .reply = reply};
    bool served;
    int fd = -1;

    place_locate(&place, folder, is_put ? request->put->file : request->get->file);
    if (is_put)
        served = (place.pooled ? blob_put : stream_put)(
            &place, request->put, &fd, wire_set_body(arena, reply, PB__MESSAGE__BODY_STORED));
    else
        served = file_get(&place, request->get, &fd);
    if (!served)
        refuse_for_errno(&place);
    if (fd >= 0)
        close(fd);
}
