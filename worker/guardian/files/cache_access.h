/* How a guardian reads the cache. It asks workerd for the entries that are missing, and while it
 * waits it takes orders as it would for a running task. After a stop, everything here fails. */
#pragma once

#include "worker/guardian/guardian.h"

/* Has those that are missing fetched, and does not wait for them. */
void cache_access_request(guardian_t *guardian, const cache_entry_t *cache_entries, size_t count);

/* Until all that were requested are in the cache. */
bool cache_access_await(guardian_t *guardian, fault_t *fault);

/* Until workerd has taken all that the guardian has sent. */
bool cache_access_sync(guardian_t *guardian, fault_t *fault);

/* A descriptor to read a sound entry by, or -1. One that is damaged is fetched again. */
int cache_access_open(guardian_t *guardian, const cache_entry_t *cache_entry, fault_t *fault);

/* The same, but it fetches nothing. */
int cache_access_open_if_here(guardian_t *guardian, const cache_entry_t *cache_entry,
                              fault_t *fault);

/* Gives an open file another name. False with errno. */
bool cache_access_link(int fd, int folder, const char *path);

/* Tells workerd that the cache has grown by that much, or has entries that it may now drop. */
void cache_access_announce(guardian_t *guardian, uint64_t bytes);

/* Takes a damaged one out of the cache, so that it is fetched again, unless another file than `fd`
 * has taken its place. */
void cache_access_discard(const guardian_t *guardian, const cache_entry_t *cache_entry, int fd);

/* Takes out a cache entry of results that may be out of date. */
void cache_access_forget(const guardian_t *guardian, const cache_entry_t *list);

/* Its place in the cache, to free(). */
char *cache_access_path(const guardian_t *guardian, const cache_entry_t *cache_entry);

/* During other long work before a task: false if it is no longer wanted. */
bool cache_access_may_go_on(guardian_t *guardian, fault_t *fault);
