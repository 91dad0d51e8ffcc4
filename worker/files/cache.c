#include "worker/files/cache.h"

#include "common/base/clock.h"
#include "common/base/limits.h"
#include "worker/files/cache_checks.h"
#include "worker/net/results_download.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FETCHES_AT_ONCE 8 /* for one request */
#define TRIM_PAUSE                                                                                 \
    100 /* microseconds for each entry, which is many times what listing it takes                  \
         */

typedef struct fetch {
    LIST_ENTRY(fetch) link;
    cache_t *cache;
    cache_client_t client;
    cache_entry_t entry;
    char *path, *draft;
    download_t *download;
    results_download_t *results;
} fetch_t;

struct cache {
    const char *folder;
    uint64_t limit, size;
    int64_t trim_at; /* the earliest */
    alarm_t trimming;
    loop_t *loop;
    bulk_t *bulk;
    downloads_t *downloads;
    LIST_HEAD(, cache_request) requests;
    LIST_HEAD(, fetch) fetches;
};

const char *cache_folder(const cache_t *self)
{
    return self->folder;
}

char *cache_request_path(const cache_t *self, const cache_request_t *request, size_t index)
{
    return cache_path(self->folder, &request->client, &request->entries[index]);
}

/* Whether one of the request's entries, from `from` up to `to`, is that one of that client. */
static bool request_has(const cache_request_t *request, size_t from, size_t to,
                        const cache_client_t *client, const cache_entry_t *entry)
{
    if (request->client.database != client->database || request->client.owner != client->owner)
        return false;
    for (size_t i = from; i < to; i++)
        if (memcmp(&request->entries[i], entry, sizeof *entry) == 0)
            return true;
    return false;
}

static size_t request_fetch_limit(const cache_request_t *request)
{
    return MIN(request->present + FETCHES_AT_ONCE, request->count);
}

static bool request_awaits(const cache_request_t *request, const fetch_t *fetch)
{
    return request->waiting && request->client.job == fetch->client.job &&
           request_has(request, request->present, request_fetch_limit(request), &fetch->client,
                       &fetch->entry);
}

static void request_answer(cache_request_t *request, const char *failure)
{
    request->waiting = false;
    request->on_done(request->context, failure);
}

/* Gives the number of entries that are left. */
static size_t cache_trim(cache_t *self, uint64_t limit)
{
    paths_t kept = {0};
    const cache_request_t *request;
    const fetch_t *fetch;

    LIST_FOREACH (request, &self->requests, link)
        for (size_t i = 0; i < request->count; i++)
            VECTOR_PUSH(kept, cache_request_path(self, request, i));
    LIST_FOREACH (fetch, &self->fetches, link)
        VECTOR_PUSH(kept, mem_string(fetch->draft));

    cache_contents_t left = cache_folder_trim(self->folder, limit, &kept);

    self->size = left.size;
    while (kept.count > 0)
        free(kept.at[--kept.count]);
    free(kept.at);
    return left.entries;
}

/* A trim reads the whole folder, so one that leaves too much in use is not repeated at once. */
static void cache_keep_to_limit(void *context)
{
    cache_t *self = context;

    if (self->size <= self->limit)
        return;
    if (clock_steady() < self->trim_at) {
        loop_alarm(self->loop, &self->trimming, self->trim_at);
        return;
    }

    size_t entries = cache_trim(self, self->limit);

    if (self->size > self->limit)
        self->trim_at = clock_steady() + (int64_t)entries * TRIM_PAUSE;
}

static uint64_t file_size(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static void fetch_end(fetch_t *fetch)
{
    LIST_REMOVE(fetch, link);
    download_cancel(&fetch->download);
    results_download_cancel(&fetch->results);
    fetch->cache->size += file_size(fetch->path) + file_size(fetch->draft);
    free(fetch->path);
    free(fetch->draft);
    free(fetch);
}

static void requests_advance(cache_t *self);

static void on_downloaded(void *context, const char *failure)
{
    fetch_t *fetch = context;
    cache_t *self = fetch->cache;
    cache_request_t *request;

    if (!failure && fetch->download)
        cache_checks_note(self->folder, fetch->path);
    fetch->download = NULL;
    fetch->results = NULL;
    if (failure)
        unlink(fetch->draft);
    LIST_FOREACH (request, &self->requests, link)
        if (failure && request_awaits(request, fetch))
            request_answer(request, failure);
    fetch_end(fetch);
    requests_advance(self);
}

/* Takes `path`. */
static void fetch_start(cache_t *self, const cache_request_t *request, size_t index, char *path)
{
    fetch_t *fetch = mem_zeroed(sizeof *fetch);

    *fetch = (fetch_t){.cache = self,
                       .client = request->client,
                       .entry = request->entries[index],
                       .path = path,
                       .draft = cache_draft_path(path)};
    LIST_INSERT_HEAD(&self->fetches, fetch, link);
    self->size -= MIN(file_size(fetch->draft), self->size);

    download_settings_t settings = {fetch->client.database, fetch->client.job, fetch->entry, path,
                                    fetch->draft,           on_downloaded,     fetch};

    if (fetch->entry.job && !fetch->entry.attempt)
        fetch->results = results_download_start(self->bulk, &settings);
    else
        fetch->download = download_start(self->downloads, &settings);
}

static bool entry_is_on_its_way(const cache_t *self, const cache_request_t *request, size_t index)
{
    const fetch_t *fetch;

    LIST_FOREACH (fetch, &self->fetches, link)
        if (request_has(request, index, index + 1, &fetch->client, &fetch->entry))
            return true;
    return false;
}

static void request_advance(cache_t *self, cache_request_t *request)
{
    for (size_t i = request->present; i < request_fetch_limit(request); i++) {
        if (entry_is_on_its_way(self, request, i))
            continue;

        char *path = cache_request_path(self, request, i);

        if (access(path, F_OK) != 0) {
            fetch_start(self, request, i, path);
            continue;
        }
        request->present += i == request->present;
        free(path);
    }
    if (request->present == request->count)
        request_answer(request, NULL);
}

static bool fetch_is_awaited(const cache_t *self, const fetch_t *fetch)
{
    const cache_request_t *request;

    LIST_FOREACH (request, &self->requests, link)
        if (request_awaits(request, fetch))
            return true;
    return false;
}

/* A blob is asked for in one job's name, so when that job goes another has to take over. */
static void requests_advance(cache_t *self)
{
    cache_request_t *request;
    fetch_t *fetch, *next;

    LIST_FOREACH_SAFE (fetch, &self->fetches, link, next)
        if (!fetch_is_awaited(self, fetch))
            fetch_end(fetch);
    LIST_FOREACH (request, &self->requests, link)
        if (request->waiting)
            request_advance(self, request);
    if (LIST_EMPTY(&self->fetches))
        cache_keep_to_limit(self);
}

static void request_clear(cache_request_t *request)
{
    if (request->entries)
        LIST_REMOVE(request, link);
    free(request->entries);
    *request = (cache_request_t){request->on_done, .context = request->context};
}

void cache_request(cache_t *self, cache_request_t *request, const cache_client_t *client,
                   const void *entries, size_t count)
{
    request_clear(request);
    request->client = *client;
    request->entries = mem_copy(entries, count * sizeof(cache_entry_t));
    request->count = count;
    request->waiting = true;
    LIST_INSERT_HEAD(&self->requests, request, link);
    cache_keep_to_limit(self);
    requests_advance(self);
}

bool cache_adopt(cache_t *self, cache_request_t *request, const cache_client_t *client,
                 const cache_entry_t *entry, const char *from)
{
    char *path = cache_path(self->folder, client, entry);
    bool moved = rename(from, path) == 0;

    if (moved) {
        cache_checks_note(self->folder, path);
        self->size += file_size(path);
        request_clear(request);
        request->client = *client;
        request->entries = mem_copy(entry, sizeof *entry);
        request->count = request->present = 1;
        LIST_INSERT_HEAD(&self->requests, request, link);
        requests_advance(self);
    }
    free(path);
    return moved;
}

void cache_release(cache_t *self, cache_request_t *request)
{
    if (!request->entries)
        return;
    request_clear(request);
    requests_advance(self);
}

static bool entry_is_shared(const cache_t *self, const cache_request_t *request, size_t index)
{
    const cache_request_t *other;

    LIST_FOREACH (other, &self->requests, link)
        if (other != request &&
            request_has(other, 0, other->count, &request->client, &request->entries[index]))
            return true;
    return false;
}

static void file_remove(cache_t *self, const char *path)
{
    uint64_t size = file_size(path);

    if (unlink(path) == 0)
        self->size -= MIN(size, self->size);
}

void cache_remove(cache_t *self, const cache_client_t *client, const cache_entry_t *entry)
{
    char *path = cache_path(self->folder, client, entry);

    file_remove(self, path);
    free(path);
}

void cache_release_and_remove(cache_t *self, cache_request_t *request)
{
    if (request->waiting) {
        request->waiting = false;
        requests_advance(self); /* which ends its fetches, and counts their drafts */
    }
    for (size_t i = 0; i < request->count; i++) {
        if (entry_is_shared(self, request, i))
            continue;

        char *path = cache_request_path(self, request, i);
        char *draft = cache_draft_path(path);

        file_remove(self, i < request->present ? path : draft);
        free(draft);
        free(path);
    }
    cache_release(self, request);
}

void cache_count(cache_t *self, uint64_t bytes)
{
    self->size += bytes;
    requests_advance(self);
}

bool cache_evict(cache_t *self, uint64_t bytes)
{
    if (self->size == 0)
        return false;
    cache_trim(self, UINT64_MAX); /* which only counts */

    uint64_t before = self->size;

    cache_trim(self, before - MIN(bytes, before));
    return self->size < before;
}

cache_t *cache_new(const char *folder, uint64_t limit, loop_t *loop, bulk_t *bulk,
                   downloads_t *downloads)
{
    cache_t *self = mem_zeroed(sizeof *self);

    *self = (cache_t){folder, limit, .loop = loop, .bulk = bulk, .downloads = downloads};
    self->trimming = (alarm_t){.handler = cache_keep_to_limit, .context = self};
    cache_folder_upgrade(folder);
    cache_folder_distrust(folder);
    cache_trim(self, limit);
    return self;
}

void cache_destroy(cache_t **self)
{
    if (*self)
        loop_alarm((*self)->loop, &(*self)->trimming, ALARM_OFF);
    free(*self);
    *self = NULL;
}
