/* The cache's folder, where a file's time of modification is when it was last used. */
#pragma once

#include "common/task/manifest.h"

#include <stdbool.h>
#include <stdint.h>

/* A folder beside it, of guardians' links to the entries that their tasks use. */
#define CACHE_LINKS "inputs"

typedef VECTOR(char *) paths_t;

/* Whose entries they are. A user gets nothing that another has sent. */
typedef struct {
    uint64_t database, job;
    uint32_t owner;
} cache_client_t;

/* Where an entry is, and where it is while it is being fetched. Both are to free(). */
char *cache_path(const char *folder, const cache_client_t *client, const cache_entry_t *entry);
char *cache_draft_path(const char *path);

/* Takes out a damaged entry, so that it is fetched again. False if it is still there. */
bool cache_folder_discard(const char *path);

/* Version 0.1.0 had another digest, and a dash before it. A copy that is damaged or incomplete gets
 * a name that no job asks for. */
void cache_folder_upgrade(const char *folder);

/* Nothing in it is synced, so after a restart each blob becomes a draft, and is checked at its
 * next use. */
void cache_folder_distrust(const char *folder);

typedef struct {
    uint64_t size;
    size_t entries;
} cache_contents_t;

/* If it holds over `limit` bytes, removes the least recently used until it is well below that.
 * Gives what is left. It sorts `kept`. */
cache_contents_t cache_folder_trim(const char *folder, uint64_t limit, paths_t *kept);
