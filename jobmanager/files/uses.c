/* Remembers which blobs each job was given, so that one that goes missing is noticed. Only such a
 * blob is put back: knowing a digest must give no access to the rest of the owner's files. */
#include "common/base/log.h"
#include "jobmanager/files/file_store.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool empty_file_make(const char *path)
{
    return mknod(path, S_IFREG | 0600, 0) == 0;
}

void file_store_note_use(arena_t *arena, const stored_name_t *blob)
{
    mkdir(file_store_uses_path(arena, &blob->folder), 0700);
    empty_file_make(stored_use_path(arena, blob));
}

static bool copy_link(arena_t *arena, const stored_name_t *blob, const char *path)
{
    char *pooled = stored_pool_path(arena, blob->folder.owner, &blob->digest);
    bool linked = link(pooled, path) == 0;
    glob_t holders = {0};

    if (!linked)
        glob(stored_holders_pattern(arena, blob), GLOB_NOSORT, NULL, &holders);
    for (size_t i = 0; !linked && i < holders.gl_pathc; i++)
        linked = link(holders.gl_pathv[i], path) == 0;
    globfree(&holders);
    return linked;
}

void file_store_put_back(arena_t *arena, const stored_name_t *blob)
{
    char *path = stored_path(arena, blob);

    if (access(path, F_OK) == 0 || errno != ENOENT ||
        access(stored_use_path(arena, blob), F_OK) != 0)
        return;
    log_fault("the stored file '%s' is missing: check the disk", path);
    mkdir(FILES_FOLDER, 0700);
    mkdir(file_store_folder_path(arena, &blob->folder), 0700);
    /* With no copy left, an empty one keeps its place: readers find that damaged. */
    if (!copy_link(arena, blob, path))
        empty_file_make(path);
}

static void blobs_visit(const char *pattern, void visit(arena_t *, const stored_name_t *))
{
    stored_names_t names = stored_names_matching(pattern);
    arena_t arena = {0};

    for (size_t i = 0; i < names.count; i++) {
        visit(&arena, &names.at[i]);
        arena_clear(&arena);
    }
    free(names.at);
}

void file_store_put_back_all(void)
{
    blobs_visit(USES_FOLDER "/*/*", file_store_put_back);
}

void file_store_learn_uses(void)
{
    if (mkdir(USES_FOLDER, 0700) == 0)
        blobs_visit(FILES_FOLDER "/*/????????????????????????????????*", file_store_note_use);
}
