/* Bulk bytes on the manager's disk, where names.h says. */
#pragma once

#include "common/base/fault.h"
#include "jobmanager/files/names.h"

/* What one thread knows of the files that are its to serve. */
typedef struct file_store file_store_t;

file_store_t *file_store_new(uint64_t reserve);
void file_store_destroy(file_store_t **self);

typedef enum {
    FILE_STORE_ANSWERED,
    FILE_STORE_FOUND_DAMAGE, /* answered, and a complete stream is damaged */
    FILE_STORE_UNFINISHED,   /* call it again, after others have had their turn */
} served_t;

/* A Put's part in its owner's quota. */
typedef struct {
    uint64_t room;
    int64_t change;  /* in what is stored */
    uint64_t wanted; /* not 0: it was refused, since so many bytes were more than the room */
} allowance_t;

/* Carries out a permitted Put or Get, and gives `reply` its body. */
served_t file_store_serve(file_store_t *self, const job_folder_t *folder, allowance_t *allowance,
                          const Pb__Message *request, arena_t *arena, Pb__Message *reply);

/* Deletes what has come of a file that is not complete. Its sender can still start again. */
void file_store_drop_part(file_store_t *self, const stored_name_t *name);

/* Keeps the part of a stream as all of it. */
void file_store_salvage(file_store_t *self, const stored_name_t *name);

/* repair.c: a job's blob was found damaged; a blob has entered the pool. */
void file_store_distrust(arena_t *arena, const stored_name_t *blob);
void file_store_repair(arena_t *arena, const stored_name_t *blob);

/* uses.c: a job has been given a blob; gives it that again if it is missing; the same for all. */
void file_store_note_use(arena_t *arena, const stored_name_t *blob);
void file_store_put_back(arena_t *arena, const stored_name_t *blob);
void file_store_put_back_all(void);

/* In a state folder that has just been made, restored or upgraded. */
void file_store_learn_uses(void);

/* sweep.c; these may run beside the above. */
void file_store_remove_folder(const job_folder_t *folder);

/* Keeps a blob that is in the pool for a day after its last job. Its ctime changes. */
void file_store_spare(const stored_name_t *blob);
bool file_store_has_spares(void);
void file_store_drop_spares(void);

typedef VECTOR(job_folder_t) job_folders_t;

/* Removes the blobs that no job has used for a day, and lists the jobs' folders: those that no job
 * owns are not yet submitted, never will be, or were destroyed just before a crash. */
void file_store_sweep(job_folders_t *folders);
