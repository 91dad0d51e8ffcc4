#include "worker/files/cache_folder.h"

#include "common/base/fs.h"
#include "common/base/log.h"
#include "worker/files/cache_tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_SUFFIX ".part"

typedef struct {
    char *path;
    uint64_t size;
    double used_at;
    bool linked; /* so it is in use, and removing it would free nothing */
    bool is_tree;
} cached_t;

typedef VECTOR(cached_t) listing_t;

char *cache_path(const char *folder, const cache_client_t *client, const cache_entry_t *entry)
{
    return mem_format("%s/%" PRIx64 "-%u.%s", folder, client->database, client->owner,
                      digest_name(entry->digest.bytes).text);
}

char *cache_draft_path(const char *path)
{
    return mem_format("%s" DRAFT_SUFFIX, path);
}

bool cache_folder_discard(const char *path)
{
    log_fault("'%s' is damaged, and is fetched again", path);
    return unlink(path) == 0 || errno == ENOENT;
}

static listing_t folder_list(arena_t *arena, const char *path, bool with_trees)
{
    DIR *folder = opendir(path);
    listing_t listing = {0};
    struct stat status;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        bool is_tree = strstr(entry->d_name, CACHE_TREE_SUFFIX);

        if (fstatat(dirfd(folder), entry->d_name, &status, 0) != 0 ||
            !(is_tree ? with_trees : S_ISREG(status.st_mode)))
            continue;

        char *file = arena_format(arena, "%s/%s", path, entry->d_name);

        VECTOR_PUSH(listing,
                    (cached_t){file,
                               is_tree ? cache_tree_seal(file).size : (uint64_t)status.st_size,
                               (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9,
                               !is_tree && status.st_nlink > 1, is_tree});
    }
    if (folder)
        closedir(folder);
    return listing;
}

static void cached_rename(arena_t *arena, const cached_t *file, int stem)
{
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    digester_t *digester = digester_new();
    bool read = fd >= 0 && fs_close(fd, digester_add_file_in_threads(digester, fd, 0, file->size));
    digest_name_t name = digest_name(digester_finish(&digester).bytes);

    if (!read ||
        rename(file->path, arena_format(arena, "%.*s.%s", stem, file->path, name.text)) != 0)
        unlink(file->path);
}

void cache_folder_upgrade(const char *folder)
{
    arena_t arena = {0};
    listing_t listing = folder_list(&arena, folder, false);

    for (size_t i = 0; i < listing.count; i++) {
        const char *path = listing.at[i].path, *dash = strrchr(basename(path), '-');

        if (dash && strcspn(dash + 1, ".") == 2 * (size_t)DIGEST_SIZE)
            cached_rename(&arena, &listing.at[i], (int)(dash - path));
    }
    free(listing.at);
    arena_clear(&arena);
}

void cache_folder_distrust(const char *folder)
{
    arena_t arena = {0};
    listing_t listing = folder_list(&arena, folder, false);

    for (size_t i = 0; i < listing.count; i++) {
        const char *path = listing.at[i].path;

        if (!strstr(basename(path), DRAFT_SUFFIX) &&
            rename(path, arena_format(&arena, "%s" DRAFT_SUFFIX, path)) != 0)
            unlink(path);
    }
    free(listing.at);
    arena_clear(&arena);
}

static int use_compare(const void *one, const void *other)
{
    double left = ((const cached_t *)one)->used_at, right = ((const cached_t *)other)->used_at;

    return (left > right) - (left < right);
}

static int path_compare(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

cache_contents_t cache_folder_trim(const char *folder, uint64_t limit, paths_t *kept)
{
    arena_t arena = {0};
    listing_t listing = folder_list(&arena, folder, true);
    uint64_t size = 0;
    size_t entries = listing.count;

    for (size_t i = 0; i < listing.count; i++) {
        size += listing.at[i].size;
        if (listing.at[i].is_tree && listing.at[i].size == 0)
            cache_tree_remove(listing.at[i].path); /* an earlier run may have ended halfway */
    }
    if (listing.count > 0 && size > limit) {
        VECTOR_RESERVE(*kept, 0);
        qsort(kept->at, kept->count, sizeof *kept->at, path_compare);
        qsort(listing.at, listing.count, sizeof *listing.at, use_compare);
        for (size_t i = 0; i < listing.count && size > limit - limit / 10; i++)
            if (!listing.at[i].linked &&
                !bsearch(&listing.at[i].path, kept->at, kept->count, sizeof *kept->at,
                         path_compare) &&
                (listing.at[i].is_tree ? cache_tree_remove(listing.at[i].path)
                                       : unlink(listing.at[i].path) == 0)) {
                size -= listing.at[i].size;
                entries--;
            }
    }
    free(listing.at);
    arena_clear(&arena);
    return (cache_contents_t){size, entries};
}
