/* Removes the files that no job needs. */
#include "jobmanager/files/file_store.h"

#include "common/base/fs.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ABANDONED_AFTER (DAY / SECOND)

static void blob_release(uint32_t owner, const char *digest, const char *suffix)
{
    char *pooled = mem_format(BLOBS_FOLDER "/%u/%s%s", owner, digest, suffix);
    struct stat status;

    if (stat(pooled, &status) == 0 && status.st_nlink == 1)
        unlink(pooled);
    free(pooled);
}

void file_store_remove_folder(const job_folder_t *folder)
{
    arena_t arena = {0};
    char *path = file_store_folder_path(&arena, folder);
    DIR *listing = opendir(path);

    fs_remove_tree(file_store_uses_path(&arena, folder));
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

void file_store_sweep(job_folders_t *folders)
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
        if (file_store_folder_parse(found.gl_pathv[i], &folder))
            VECTOR_PUSH(*folders, folder);
    globfree(&found);
}
