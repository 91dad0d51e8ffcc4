/* Removes the files that no job needs. */
#include "jobmanager/files/shelf.h"

#include "common/digest.h"
#include "common/fs.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ABANDONED_AFTER (DAY / SECOND)

char *shelf_folder_path(arena_t *arena, const job_folder_t *folder)
{
    char key[2 * JOB_KEY_SIZE + 1];

    sodium_bin2hex(key, sizeof key, folder->key.bytes, JOB_KEY_SIZE);
    return arena_format(arena, FILES_FOLDER "/%u-%s", folder->owner, key);
}

static bool folder_parse(const char *name, job_folder_t *folder)
{
    char *key;
    size_t size = 0;

    folder->owner = (uint32_t)strtoul(name, &key, 10);
    return *key++ == '-' &&
           sodium_hex2bin(folder->key.bytes, JOB_KEY_SIZE, key, strlen(key), NULL, &size, NULL) ==
               0 &&
           size == JOB_KEY_SIZE;
}

static void blob_release(uint32_t owner, const char *digest, const char *suffix)
{
    char *pooled = mem_format(BLOBS_FOLDER "/%u/%s%s", owner, digest, suffix);
    struct stat status;

    if (stat(pooled, &status) == 0 && status.st_nlink == 1)
        unlink(pooled);
    free(pooled);
}

void shelf_remove_folder(const job_folder_t *folder)
{
    arena_t arena = {0};
    char *path = shelf_folder_path(&arena, folder);
    DIR *listing = opendir(path);

    if (listing) {
        for (struct dirent *entry; (entry = readdir(listing));)
            if (unlinkat(dirfd(listing), entry->d_name, 0) == 0 &&
                strlen(entry->d_name) == 2 * (size_t)DIGEST_SIZE) {
                blob_release(folder->owner, entry->d_name, "");
                blob_release(folder->owner, entry->d_name, DAMAGED_SUFFIX);
            }
        closedir(listing);
        fs_remove_tree(path);
    }
    arena_clear(&arena);
}

static bool is_old(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && time(NULL) - status->st_ctime > ABANDONED_AFTER;
}

void shelf_sweep(job_folders_t *old_folders)
{
    struct stat status;
    job_folder_t folder;
    glob_t found = {0};

    glob(BLOBS_FOLDER "/*/*", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (is_old(found.gl_pathv[i], &status) && status.st_nlink == 1)
            unlink(found.gl_pathv[i]);
    globfree(&found);

    found = (glob_t){0};
    glob(FILES_FOLDER "/*", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (is_old(found.gl_pathv[i], &status) &&
            folder_parse(found.gl_pathv[i] + strlen(FILES_FOLDER "/"), &folder))
            VECTOR_PUSH(*old_folders, folder);
    globfree(&found);
}
