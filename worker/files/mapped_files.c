#include "worker/files/mapped_files.h"

#include "common/base/fs.h"
#include "common/base/log.h"
#include "common/files/file_copy.h"
#include "worker/files/cache_checks.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MODE 0444

typedef struct mapped {
    LIST_ENTRY(mapped) link;
    mapped_files_t *all;
    uint64_t job; /* its serial */
    VECTOR(uint32_t) holders;
    cache_entry_t entry;
    cache_request_t request;
    char *path, *failure;
    bool is_fetched; /* just now, and so checked */
    bool stays;      /* in the cache */
} mapped_t;

struct mapped_files {
    const char *folder;
    cache_t *cache;
    loop_t *loop;
    alarm_t changed;
    LIST_HEAD(, mapped) list;
};

/* False if it cannot be opened, or another process is checking it. A stream has no digest here, and
 * a manager on this machine links to it, so it is sound until it is written to. */
static bool turn_begin(const mapped_t *file, const char *path, cache_check_t *turn)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0 || !cache_check_begin(turn, cache_folder(file->all->cache), fd)) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    if (file->entry.job && (turn->is_unwritten || turn->table < 0 || file->is_fetched))
        turn->verdict = CACHE_SOUND;
    return true;
}

static void turn_end(cache_check_t *turn)
{
    cache_check_end(turn);
    close(turn->fd);
}

/* For a cache on another file system, or on one that has no hard links. */
static bool copy_make(const char *from, const char *to)
{
    file_source_t source = {.fd = open(from, O_RDONLY | O_CLOEXEC)};
    struct stat status;

    if (source.fd < 0)
        return false;

    int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool copied = fd >= 0 && fs_close(fd, fstat(source.fd, &status) == 0 &&
                                              file_copy(fd, &source, (uint64_t)status.st_size));

    return fs_close(source.fd, copied);
}

static void mapped_fail(mapped_t *file, const char *why)
{
    free(file->failure);
    file->failure = mem_format("the worker cannot fetch the task's data: %s", why);
}

static void mapped_link(mapped_t *file)
{
    char *cached = cache_request_path(file->all->cache, &file->request, 0);
    cache_check_t turn;
    bool has_turn = turn_begin(file, cached, &turn);
    fault_t fault;

    if ((link(cached, file->path) != 0 && !copy_make(cached, file->path)) ||
        chmod(file->path, MODE) != 0) {
        fault_record(&fault, FAULT_FAILED, "cannot write '%s': %m", file->path);
        mapped_fail(file, fault.text);
    }
    if (has_turn) {
        cache_check_touch(&turn);
        turn_end(&turn);
    }
    free(cached);
}

static void on_cached(void *context, const char *failure)
{
    mapped_t *file = context;

    if (failure)
        mapped_fail(file, failure);
    else
        mapped_link(file);
    loop_alarm(file->all->loop, &file->all->changed, 0);
}

static void mapped_request(mapped_t *file, const worker_job_t *job)
{
    cache_client_t client = {job->database, job->id, job->owner->id};

    file->is_fetched = false;
    cache_request(file->all->cache, &file->request, &client, &file->entry, 1);
    file->is_fetched = file->request.waiting;
}

static mapped_t *mapped_add(mapped_files_t *self, const worker_job_t *job,
                            const cache_entry_t *entry)
{
    mapped_t *file = mem_zeroed(sizeof *file);
    unsigned char secret[16];
    char name[2 * sizeof secret + 1];

    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(name, sizeof name, secret, sizeof secret);
    *file = (mapped_t){.all = self,
                       .job = job->serial,
                       .entry = *entry,
                       .request = {on_cached, .context = file},
                       .path = mem_format("%s/%s", self->folder, name)};
    LIST_INSERT_HEAD(&self->list, file, link);
    mapped_request(file, job);
    return file;
}

static void mapped_remove(mapped_t *file)
{
    cache_check_t turn;
    bool has_turn = turn_begin(file, file->path, &turn);

    LIST_REMOVE(file, link);
    unlink(file->path);
    if (has_turn)
        turn_end(&turn);
    (file->stays ? cache_release : cache_release_and_remove)(file->all->cache, &file->request);
    free(file->holders.at);
    free(file->path);
    free(file->failure);
    free(file);
}

static bool mapped_is_here(const mapped_t *file)
{
    return !file->request.waiting && !file->failure;
}

/* A job's data may lie here for days between two runners. */
static bool blob_is_sound(const mapped_t *file)
{
    cache_check_t turn;
    bool has_turn = turn_begin(file, file->path, &turn);
    int fd = has_turn ? turn.fd : open(file->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    bool sound = (has_turn && turn.verdict == CACHE_SOUND) ||
                 (fd >= 0 && fstat(fd, &status) == 0 &&
                  digest_matches_file(file->entry.digest.bytes, fd, (uint64_t)status.st_size));

    if (has_turn) {
        turn.verdict = sound ? CACHE_SOUND : CACHE_DAMAGED;
        turn_end(&turn);
    } else if (fd >= 0) {
        close(fd);
    }
    return sound;
}

static bool stream_is_sound(const mapped_t *file, const char *cached)
{
    cache_check_t turn;

    if (!turn_begin(file, cached, &turn))
        return true;

    bool sound = turn.verdict == CACHE_SOUND;

    turn_end(&turn);
    return sound;
}

/* A stream may be the only copy of a result. As a draft, it keeps the pieces that prove sound. */
static bool stream_distrust(const char *cached)
{
    char *draft = cache_draft_path(cached);
    bool moved = rename(cached, draft) == 0;

    log_fault("'%s' may be damaged, and is fetched again", cached);
    free(draft);
    return moved;
}

static void mapped_check(mapped_t *file, const worker_job_t *job)
{
    char *cached = cache_request_path(file->all->cache, &file->request, 0);
    bool sound = file->entry.job ? stream_is_sound(file, cached) : blob_is_sound(file);

    file->is_fetched = false;
    if (!sound) {
        unlink(file->path);
        if (file->entry.job ? stream_distrust(cached) : cache_folder_discard(cached))
            mapped_request(file, job);
        else
            mapped_fail(file, "its damaged copy cannot be removed");
    }
    free(cached);
}

/* Their count, if it is not one of them. */
static size_t holder_find(const mapped_t *file, uint32_t holder)
{
    size_t i = 0;

    while (i < file->holders.count && file->holders.at[i] != holder)
        i++;
    return i;
}

mapped_state_t mapped_files_get(mapped_files_t *self, const worker_job_t *job, uint32_t holder,
                                const cache_entry_t *entry, bool checks)
{
    mapped_t *file;

    LIST_FOREACH (file, &self->list, link)
        if (file->job == job->serial && memcmp(&file->entry, entry, sizeof *entry) == 0)
            break;
    if (!file)
        file = mapped_add(self, job, entry);
    file->stays |= holder >= HELD_FOR_FETCH;
    if (holder_find(file, holder) == file->holders.count)
        VECTOR_PUSH(file->holders, holder);
    if (checks && mapped_is_here(file))
        mapped_check(file, job);
    return (mapped_state_t){mapped_is_here(file) ? file->path : NULL, file->failure};
}

void mapped_files_release(mapped_files_t *self, uint32_t holder)
{
    mapped_t *file, *next;

    LIST_FOREACH_SAFE (file, &self->list, link, next) {
        size_t i = holder_find(file, holder);

        if (i < file->holders.count)
            file->holders.at[i] = file->holders.at[--file->holders.count];
        if (file->holders.count == 0 || file->failure)
            mapped_remove(file);
    }
}

void mapped_files_forget_job(mapped_files_t *self, uint64_t serial)
{
    mapped_t *file, *next;

    LIST_FOREACH_SAFE (file, &self->list, link, next)
        if (file->job == serial)
            mapped_remove(file);
}

mapped_files_t *mapped_files_new(const char *folder, cache_t *cache, loop_t *loop,
                                 loop_handler_t *on_change, void *context)
{
    mapped_files_t *self = mem_zeroed(sizeof *self);

    *self = (mapped_files_t){folder, cache, loop,
                             .changed = {.handler = on_change, .context = context}};
    return self;
}

void mapped_files_destroy(mapped_files_t **self)
{
    mapped_t *file, *next;

    if (!*self)
        return;
    LIST_FOREACH_SAFE (file, &(*self)->list, link, next)
        mapped_remove(file);
    loop_alarm((*self)->loop, &(*self)->changed, ALARM_OFF);
    free(*self);
    *self = NULL;
}
