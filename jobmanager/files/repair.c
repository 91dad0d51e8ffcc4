/* Replaces a blob that a reader has found damaged. It leaves the pool, so that its owner's next
 * submit sends it again, and that copy then takes its place in every job. A false report costs
 * only the sending. */
#include "common/base/log.h"
#include "jobmanager/files/file_store.h"

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *damaged_path(arena_t *arena, const char *pooled)
{
    return arena_format(arena, "%s" DAMAGED_SUFFIX, pooled);
}

static void holders_relink(arena_t *arena, const stored_name_t *blob, const char *pooled)
{
    char *spare = arena_format(arena, "%s.link", pooled);
    glob_t holders = {0};

    glob(stored_holders_pattern(arena, blob), GLOB_NOSORT, NULL, &holders);
    for (size_t i = 0; i < holders.gl_pathc; i++) {
        if (link(pooled, spare) == 0)
            rename(spare, holders.gl_pathv[i]);
        unlink(spare);
    }
    globfree(&holders);
    unlink(damaged_path(arena, pooled));
}

void file_store_distrust(arena_t *arena, const stored_name_t *blob)
{
    char *pooled = stored_pool_path(arena, blob->folder.owner, &blob->digest);
    struct stat in_pool, in_job;

    if (stat(pooled, &in_pool) != 0) {
        if (link(stored_path(arena, blob), damaged_path(arena, pooled)) == 0)
            log_fault("the stored file '%s' is damaged: check the disk", pooled);
        return;
    }
    /* A job has a copy of its own where a crash has cut the repair short. */
    if (stat(stored_path(arena, blob), &in_job) == 0 && in_pool.st_ino != in_job.st_ino)
        holders_relink(arena, blob, pooled);
    else if (rename(pooled, damaged_path(arena, pooled)) == 0)
        log_fault("the stored file '%s' is damaged: check the disk", pooled);
}

void file_store_repair(arena_t *arena, const stored_name_t *blob)
{
    char *pooled = stored_pool_path(arena, blob->folder.owner, &blob->digest);

    if (access(damaged_path(arena, pooled), F_OK) == 0)
        holders_relink(arena, blob, pooled);
}
