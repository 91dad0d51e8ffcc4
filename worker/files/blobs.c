#include "worker/files/blobs.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "worker/net/download.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRUSTED_FOR (200 * MILLISECOND) /* long enough for one check to serve all slots */

typedef struct blob {
    LIST_ENTRY(blob) link;
    blobs_t *all;
    uint64_t job; /* its serial */
    uint32_t holder;
    digest_t digest;
    char *path, *failure;
    int64_t checked_at, changed_at; /* the file's ctime then */
    download_t *download;           /* until it has ended */
} blob_t;

struct blobs {
    bulk_t *bulk;
    const char *folder;
    loop_handler_t *on_change;
    void *context;
    LIST_HEAD(, blob) list;
};

static int64_t blob_changed_at(const blob_t *blob)
{
    struct stat status;

    return stat(blob->path, &status) == 0 ? fs_nanoseconds(status.st_ctim) : -1;
}

static void blob_trust(blob_t *blob)
{
    blob->checked_at = clock_steady();
    blob->changed_at = blob_changed_at(blob);
}

static void on_downloaded(void *context, const char *failure)
{
    blob_t *blob = context;

    blob->download = NULL;
    blob_trust(blob);
    if (failure)
        blob->failure = mem_format("the worker cannot fetch the task's data: %s", failure);
    blob->all->on_change(blob->all->context);
}

static blob_t *blob_add(blobs_t *self, const worker_job_t *job, uint32_t holder,
                        const uint8_t *digest)
{
    blob_t *blob = mem_zeroed(sizeof *blob);
    unsigned char secret[16];
    char name[2 * sizeof secret + 1];

    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(name, sizeof name, secret, sizeof secret);
    *blob = (blob_t){.all = self, .job = job->serial, .holder = holder};
    blob->path = mem_format("%s/%s", self->folder, name);
    memcpy(&blob->digest, digest, DIGEST_SIZE);
    blob->download = download_start(
        self->bulk, &(download_order_t){job->database, job->id, blob->digest, blob->path, 0444,
                                        on_downloaded, .context = blob});
    LIST_INSERT_HEAD(&self->list, blob, link);
    return blob;
}

static void blob_remove(blob_t *blob)
{
    LIST_REMOVE(blob, link);
    download_cancel(&blob->download);
    unlink(blob->path);
    free(blob->path);
    free(blob->failure);
    free(blob);
}

/* A job's data may lie here for days between two runners. */
static bool blob_is_spoilt(blob_t *blob)
{
    struct stat status;

    if (blob->download || blob->failure ||
        (clock_steady() - blob->checked_at < TRUSTED_FOR &&
         blob_changed_at(blob) == blob->changed_at))
        return false;

    int fd = open(blob->path, O_RDONLY | O_CLOEXEC);
    bool sound = fd >= 0 && fstat(fd, &status) == 0 &&
                 digest_matches_file(blob->digest.bytes, fd, (uint64_t)status.st_size);

    if (fd >= 0)
        close(fd);
    blob_trust(blob);
    return !sound;
}

blob_state_t blobs_get(blobs_t *self, const worker_job_t *job, uint32_t holder,
                       const uint8_t *digest, bool checks)
{
    blob_t *blob;

    LIST_FOREACH (blob, &self->list, link)
        if (blob->job == job->serial && blob->holder == holder &&
            memcmp(&blob->digest, digest, DIGEST_SIZE) == 0)
            break;
    if (blob && checks && blob_is_spoilt(blob)) {
        blob_remove(blob);
        blob = NULL;
    }
    if (!blob)
        blob = blob_add(self, job, holder, digest);
    return (blob_state_t){blob->download || blob->failure ? NULL : blob->path, blob->failure};
}

void blobs_release(blobs_t *self, uint32_t holder)
{
    blob_t *blob, *next;

    LIST_FOREACH_SAFE (blob, &self->list, link, next)
        if (blob->holder == holder || (blob->holder == BLOB_FOR_JOB && blob->failure))
            blob_remove(blob);
}

void blobs_forget_job(blobs_t *self, uint64_t serial)
{
    blob_t *blob, *next;

    LIST_FOREACH_SAFE (blob, &self->list, link, next)
        if (blob->job == serial)
            blob_remove(blob);
}

blobs_t *blobs_new(bulk_t *bulk, const char *folder, loop_handler_t *on_change, void *context)
{
    blobs_t *self = mem_zeroed(sizeof *self);

    *self = (blobs_t){.bulk = bulk, .folder = folder, .on_change = on_change, .context = context};
    return self;
}

void blobs_destroy(blobs_t **self)
{
    blob_t *blob, *next;

    if (!*self)
        return;
    LIST_FOREACH_SAFE (blob, &(*self)->list, link, next)
        blob_remove(blob);
    free(*self);
    *self = NULL;
}
