/* The timed backups in their folder. Each is named PREFIX and its time, and only such files are
 * ever removed. For any thread. */
#pragma once

#include "common/base/arena.h"
#include "common/base/fault.h"

#include <stdint.h>

typedef struct {
    char *path;
    char *prefix; /* tells this cluster's from another's */
    uint64_t kept;
} backup_folder_t;

/* By the wall clock; 0 for none. */
typedef struct {
    int64_t any, sound;
} backup_times_t;

/* Makes the folder if its parent is there, and removes what a crash has left. */
bool backup_folder_open(const backup_folder_t *self, backup_times_t *latest, fault_t *fault);

char *backup_draft_path(arena_t *arena, const backup_folder_t *self);

/* Gives the draft its name, and then removes the oldest, but never the latest sound one. */
char *backup_folder_add(arena_t *arena, const backup_folder_t *self, int64_t at, bool sound,
                        fault_t *fault);
