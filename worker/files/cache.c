#include "worker/files/cache.h"

#include "common/base/limits.h"
#include "worker/files/cache_folder.h"
#include "worker/net/download.h"
#include "worker/net/inheritance.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FETCHES_AT_ONCE 4 /* for one order */
#define HASH_STEP (4 * MIB)

typedef struct {
    cache_client_t client;
    VECTOR(cache_entry_t) cache_entries;
    size_t here; /* the first so many are */
    bool filling;
} order_t;

/* First it hashes what an earlier try left, a step at each turn of the loop. Then it downloads. */
typedef struct fetch {
    LIST_ENTRY(fetch) link;
    cache_t *cache;
    cache_client_t client;
    cache_entry_t cache_entry;
    char *path, *draft;
    alarm_t hashing;
    digester_t *digester;
    uint64_t hashed;
    download_t *download;
    inheritance_t *inheritance; /* in place of all that, for results */
} fetch_t;

struct cache {
    cache_settings_t settings;
    loop_t *loop;
    bulk_t *bulk;
    order_t *orders;
    LIST_HEAD(, fetch) fetches;
    uint64_t size;
};

char *cache_path(const char *folder, const cache_client_t *client, const cache_entry_t *cache_entry)
{
    return mem_format("%s/%" PRIx64 "-%u.%s", folder, client->database, client->owner,
                      digest_name(cache_entry->digest.bytes).text);
}

static char *order_path(const cache_t *self, const order_t *order, size_t index)
{
    return cache_path(self->settings.folder, &order->client, &order->cache_entries.at[index]);
}

static void cache_trim(cache_t *self, uint64_t limit)
{
    paths_t kept = {0};
    const fetch_t *fetch;

    for (const order_t *order = self->orders; order < self->orders + self->settings.slots; order++)
        for (size_t i = 0; i < order->cache_entries.count; i++)
            VECTOR_PUSH(kept, order_path(self, order, i));
    LIST_FOREACH (fetch, &self->fetches, link)
        VECTOR_PUSH(kept, mem_string(fetch->draft));
    self->size = cache_folder_trim(self->settings.folder, limit, &kept);
    while (kept.count > 0)
        free(kept.at[--kept.count]);
    free(kept.at);
}

static uint64_t file_size(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static void fetch_end(fetch_t *fetch)
{
    LIST_REMOVE(fetch, link);
    loop_alarm(fetch->cache->loop, &fetch->hashing, ALARM_OFF);
    download_cancel(&fetch->download);
    inheritance_cancel(&fetch->inheritance);
    digester_destroy(&fetch->digester);
    fetch->cache->size += file_size(fetch->path) + file_size(fetch->draft);
    free(fetch->path);
    free(fetch->draft);
    free(fetch);
}

static void order_answer(cache_t *self, order_t *order, const char *failure)
{
    order->filling = false;
    self->settings.on_filled(self->settings.context, (uint32_t)(order - self->orders), failure);
}

static bool order_awaits(const order_t *order, const fetch_t *fetch)
{
    size_t end = MIN(order->here + FETCHES_AT_ONCE, order->cache_entries.count);

    if (!order->filling || order->client.job != fetch->client.job ||
        order->client.database != fetch->client.database)
        return false;
    for (size_t i = order->here; i < end; i++)
        if (memcmp(&order->cache_entries.at[i], &fetch->cache_entry, sizeof fetch->cache_entry) ==
            0)
            return true;
    return false;
}

static void orders_advance(cache_t *self);

/* A draft from before may be the cause, so that one gets a second try from its start. */
static void on_downloaded(void *context, const char *failure)
{
    fetch_t *fetch = context;
    cache_t *self = fetch->cache;

    fetch->download = NULL;
    fetch->inheritance = NULL;
    if (failure)
        unlink(fetch->draft);
    for (uint32_t i = 0; failure && fetch->hashed == 0 && i < self->settings.slots; i++)
        if (order_awaits(&self->orders[i], fetch))
            order_answer(self, &self->orders[i], failure);
    fetch_end(fetch);
    orders_advance(self);
}

static void fetch_resume(void *context)
{
    fetch_t *fetch = context;
    uint64_t size = file_size(fetch->draft), next = MIN(fetch->hashed + HASH_STEP, size);

    if (fetch->hashed < size) {
        int fd = open(fetch->draft, O_RDONLY | O_CLOEXEC);
        bool read = fd >= 0 && digester_add_file(fetch->digester, fd, fetch->hashed, next);

        if (fd >= 0)
            close(fd);
        fetch->hashed = read ? next : size; /* the digest will then tell */
        loop_alarm(fetch->cache->loop, &fetch->hashing, 0);
        return;
    }
    fetch->cache->size -= MIN(size, fetch->cache->size);
    fetch->download =
        download_start(fetch->cache->bulk,
                       &(download_order_t){fetch->client.database, fetch->client.job,
                                           fetch->cache_entry.digest, fetch->path, 0600,
                                           on_downloaded, fetch, fetch->digester, fetch->hashed});
    fetch->digester = NULL;
}

/* Takes `path`. */
static void fetch_ensure(cache_t *self, const order_t *order, size_t index, char *path)
{
    fetch_t *fetch;

    LIST_FOREACH (fetch, &self->fetches, link)
        if (strcmp(fetch->path, path) == 0) {
            free(path);
            return;
        }
    fetch = mem_zeroed(sizeof *fetch);
    *fetch = (fetch_t){.cache = self,
                       .client = order->client,
                       .cache_entry = order->cache_entries.at[index],
                       .path = path,
                       .draft = mem_format("%s" DOWNLOAD_DRAFT_SUFFIX, path),
                       .hashing = {.handler = fetch_resume, .context = fetch},
                       .digester = digester_new()};
    LIST_INSERT_HEAD(&self->fetches, fetch, link);
    if (fetch->cache_entry.job)
        fetch->inheritance = inheritance_start(
            self->bulk, &(inheritance_order_t){fetch->client.database, fetch->cache_entry, path,
                                               fetch->draft, on_downloaded, fetch});
    else
        fetch_resume(fetch);
}

static void order_advance(cache_t *self, order_t *order)
{
    for (size_t i = order->here; i < MIN(order->here + FETCHES_AT_ONCE, order->cache_entries.count);
         i++) {
        char *path = order_path(self, order, i);

        if (access(path, F_OK) != 0) {
            fetch_ensure(self, order, i, path);
            continue;
        }
        order->here += i == order->here;
        free(path);
    }
    if (order->here == order->cache_entries.count)
        order_answer(self, order, NULL);
}

static bool fetch_is_awaited(const cache_t *self, const fetch_t *fetch)
{
    for (uint32_t i = 0; i < self->settings.slots; i++)
        if (order_awaits(&self->orders[i], fetch))
            return true;
    return false;
}

/* A blob is asked for in one job's name, so when that job goes another has to take over. */
static void orders_advance(cache_t *self)
{
    fetch_t *fetch, *next;

    LIST_FOREACH_SAFE (fetch, &self->fetches, link, next)
        if (!fetch_is_awaited(self, fetch))
            fetch_end(fetch);
    for (uint32_t i = 0; i < self->settings.slots; i++)
        if (self->orders[i].filling)
            order_advance(self, &self->orders[i]);
    if (self->size > self->settings.limit && LIST_EMPTY(&self->fetches))
        cache_trim(self, self->settings.limit);
}

void cache_add_slot(cache_t *self)
{
    self->orders = mem_resize(self->orders, (self->settings.slots + 1) * sizeof *self->orders);
    self->orders[self->settings.slots++] = (order_t){0};
}

void cache_order(cache_t *self, uint32_t slot, const cache_client_t *client,
                 const void *cache_entries, size_t count)
{
    order_t *order = &self->orders[slot];

    free(order->cache_entries.at);
    *order = (order_t){
        *client, {mem_copy(cache_entries, count * sizeof(cache_entry_t)), count, count}, 0, true};
    if (self->size > self->settings.limit)
        cache_trim(self, self->settings.limit);
    orders_advance(self);
}

void cache_release(cache_t *self, uint32_t slot)
{
    order_t *order = &self->orders[slot];

    if (order->cache_entries.count == 0)
        return;
    free(order->cache_entries.at);
    *order = (order_t){0};
    orders_advance(self);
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

bool cache_is_filling(const cache_t *self, uint32_t slot)
{
    return self->orders[slot].filling;
}

cache_t *cache_new(const cache_settings_t *settings, loop_t *loop, bulk_t *bulk)
{
    cache_t *self = mem_zeroed(sizeof *self);

    *self = (cache_t){*settings, loop, bulk,
                      .orders = mem_zeroed(settings->slots * sizeof *self->orders)};
    cache_folder_upgrade(settings->folder);
    cache_folder_distrust(settings->folder);
    cache_trim(self, settings->limit);
    return self;
}

void cache_destroy(cache_t **self)
{
    fetch_t *fetch, *next;

    if (!*self)
        return;
    LIST_FOREACH_SAFE (fetch, &(*self)->fetches, link, next)
        fetch_end(fetch);
    for (uint32_t i = 0; i < (*self)->settings.slots; i++)
        free((*self)->orders[i].cache_entries.at);
    free((*self)->orders);
    free(*self);
    *self = NULL;
}
