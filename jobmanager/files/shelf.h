/* Bulk bytes on the manager's disk, under its state folder:
 *
 *   files/OWNER-JOBKEY/TASK.ATTEMPT.STREAM   what an attempt wrote
 *   files/OWNER-JOBKEY/DIGEST                a blob that the job uses: a hard link to...
 *   blobs/OWNER/DIGEST                       ...the one copy of it that its owner has sent
 *
 * A blob goes when its last job does, and its link count says when that is. */
#pragma once

#include "common/fault.h"
#include "jobmanager/core/batch.h"

#define FILES_FOLDER "files"
#define BLOBS_FOLDER "blobs"
#define BACKUP_ARCHIVE "backup.tar"
#define DRAFT_SUFFIX ".part"
#define DAMAGED_SUFFIX ".damaged"

typedef struct shelf shelf_t;

/* Paths are relative: the manager runs in its state folder. */
shelf_t *shelf_new(uint64_t reserve);
void shelf_destroy(shelf_t **self);

/* Carries out a permitted Put or Get, and gives `reply` its body. */
void shelf_serve(shelf_t *self, const job_folder_t *folder, const Pb__Message *request,
                 arena_t *arena, Pb__Message *reply);

/* mend.c: the job's blob at `held` was found damaged; a blob has entered the pool. */
void shelf_distrust(arena_t *arena, uint32_t owner, const char *pooled, const char *held);
void shelf_mend(arena_t *arena, uint32_t owner, const char *pooled);

/* sweep.c; these may run beside the above. */
char *shelf_folder_path(arena_t *arena, const job_folder_t *folder);
void shelf_remove_folder(const job_folder_t *folder);

typedef VECTOR(job_folder_t) job_folders_t;

/* Removes unfinished and unused blobs that were left for a day, and lists the folders that are as
 * old: those that no job owns were never submitted, or were destroyed just before a crash. */
void shelf_sweep(job_folders_t *old_folders);
