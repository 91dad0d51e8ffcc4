/* An unpacked folder of software in the cache. It is a folder with three names in it: the files,
 * the lists of the packs that they came from (pack_list.h), and a seal that says what they were
 * when they were whole. Its users hold a shared lock on that folder, and whoever makes or checks
 * the files holds the seal's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CACHE_TREE_SUFFIX ".tree"
#define CACHE_TREE_FILES "files"
#define CACHE_TREE_LISTS "lists"
#define CACHE_TREE_SEAL "seal"

typedef struct {
    uint64_t size;        /* on disk; until it is whole, as expected */
    uint64_t fingerprint; /* 0 until it is whole */
    uint64_t checked_for; /* the latest job to have found it unchanged */
} cache_seal_t;

/* All zeroes if there is none. */
cache_seal_t cache_tree_seal(const char *tree);

/* Makes it if need be, marks it as used, and gives the descriptor that keeps it; -1 with errno. */
int cache_tree_hold(const char *tree);

/* Of the files as they are now. Writing to them gives another fingerprint, and so does a restart
 * of the machine, since nothing here is synced. Only for a process of one thread. */
cache_seal_t cache_tree_measure(const char *tree);

/* False if it is held. That takes seconds, so a thread does it, and holding it waits for the end.
 */
bool cache_tree_remove(const char *tree);
