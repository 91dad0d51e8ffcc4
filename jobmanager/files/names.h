/* Where bulk bytes lie on the manager's disk. Paths are relative: it runs in its state folder.
 *
 *   files/OWNER-JOBKEY/TASK.ATTEMPT.STREAM   what an attempt wrote or saved, and then its trailer
 *   files/OWNER-JOBKEY/TASK.ATTEMPT.STREAM+HASH  empty: that is a hard link to a result it reuses
 *   files/OWNER-JOBKEY/DIGEST                a blob that the job uses: a hard link to...
 *   blobs/OWNER/DIGEST                       ...the one copy of it that its owner has sent
 *   parts/OWNER-JOBKEY.TASK.ATTEMPT.STREAM   a stream on its way in
 *   parts/OWNER-DIGEST                       a blob on its way in
 *   spares/OWNER-DIGEST                      a link that keeps a blob for a day after its last job
 *   uses/OWNER-JOBKEY/DIGEST                 empty: the job should have that blob
 *   damaged/OWNER-JOBKEY.TASK.ATTEMPT.STREAM empty: that stream waits for a retry
 *
 * A blob goes when its last job does, and its link count says when that is. */
#pragma once

#include "common/files/digest.h"
#include "jobmanager/core/state/batch.h"

#define FILES_FOLDER "files"
#define BLOBS_FOLDER "blobs"
#define PARTS_FOLDER "parts"
#define SPARES_FOLDER "spares"
#define USES_FOLDER "uses"
#define DAMAGED_FOLDER "damaged"
#define BACKUP_ARCHIVE "backup.tar"
#define DAMAGED_SUFFIX ".damaged"

/* A blob, if `task` is 0. */
typedef struct {
    job_folder_t folder;
    uint32_t task, attempt;
    Pb__Stream stream;
    digest_t digest;
} stored_name_t;

typedef VECTOR(stored_name_t) stored_names_t;

stored_name_t stored_name_of(const job_folder_t *folder, const Pb__FileRef *file);

char *file_store_folder_path(arena_t *arena, const job_folder_t *folder);
char *stored_path(arena_t *arena, const stored_name_t *name);
char *stored_part_path(arena_t *arena, const stored_name_t *name);
char *stored_pool_path(arena_t *arena, uint32_t owner, const digest_t *digest);
char *file_store_uses_path(arena_t *arena, const job_folder_t *folder);
char *stored_use_path(arena_t *arena, const stored_name_t *blob);
char *stored_damage_path(arena_t *arena, const stored_name_t *stream);

/* For glob(): that blob in each of its owner's jobs. */
char *stored_holders_pattern(arena_t *arena, const stored_name_t *blob);

/* These take whole paths. A blob in the pool or on its way in has no job's key. */
bool file_store_folder_parse(const char *path, job_folder_t *folder);
bool stored_path_parse(const char *path, stored_name_t *name);
stored_names_t stored_names_matching(const char *pattern);

/* Whether that errno, from reading a stored file, means that its bytes are lost. */
bool stored_is_lost(int error);
