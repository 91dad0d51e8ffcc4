/* Removes the files that no job needs. */
#include "jobmanager/files/file_store.h"

#include "common/base/fs.h"
#include "common/base/log.h"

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

void file_store_spare(const stored_name_t *blob)
{
    arena_t arena = {0};
    char *spare = arena_format(&arena, SPARES_FOLDER "/%u-%s", blob->folder.owner,
                               digest_name(blob->digest.bytes).text);

    mkdir(SPARES_FOLDER, 0700);
    unlink(spare); /* it may be a copy that was found damaged */
    if (link(stored_path(&arena, blob), spare) != 0)
        log_fault("cannot keep '%s' for a later job: %m", spare);
    arena_clear(&arena);
}

bool file_store_has_spares(void)
{
    glob_t found = {0};
    bool any = glob(SPARES_FOLDER "/*-*", GLOB_NOSORT, NULL, &found) == 0;

    globfree(&found);
    return any;
}

static void spares_drop(bool only_old)
{
    struct stat status;
    glob_t found = {0};

    glob(SPARES_FOLDER "/*-*", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i], *digest = strchr(path, '-') + 1;
        uint32_t owner = (uint32_t)strtoul(path + sizeof SPARES_FOLDER, NULL, 10);

        if ((!only_old || is_old(path, &status)) && unlink(path) == 0) {
            blob_release(owner, digest, "");
            blob_release(owner, digest, DAMAGED_SUFFIX);
        }
    }
    globfree(&found);
}

void file_store_drop_spares(void)
{
    spares_drop(false);
}

void file_store_sweep(job_folders_t *folders)
{
    struct stat status;
    job_folder_t folder;
    glob_t found = {0};

    spares_drop(true);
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
