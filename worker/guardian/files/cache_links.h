/* A folder of hard links to blobs in the cache, named by their digests, for an overlay to take its
 * data from. The cache keeps a file that has such a link. */
#pragma once

#include "common/task/layout.h"
#include "worker/guardian/guardian.h"

typedef struct {
    digest_t digest;
    int64_t changed; /* its ctime when it was last known to be sound */
} cache_link_t;

typedef struct {
    guardian_t *guardian;
    char *path;
    int fd;
    VECTOR(cache_link_t) all;
} cache_links_t;

/* It is to be removed either way. */
bool cache_links_make(cache_links_t *self, guardian_t *guardian, const char *name, fault_t *fault);
void cache_links_remove(cache_links_t *self);

/* A file that lies in a pack or a stream first becomes a blob of its own, once for all slots. This
 * may wait for the cache. */
bool cache_links_add(cache_links_t *self, const layout_item_t *file, fault_t *fault);

bool cache_links_are_sound(cache_links_t *self);

/* Makes a write to any of them an event of that inotify descriptor. */
void cache_links_watch(const cache_links_t *self, int changes);
