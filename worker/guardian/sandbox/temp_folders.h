/* A sandbox's own /tmp, /var/tmp and /dev/shm. The first two are on the scratch disk, and the last
 * is in memory. They are emptied after each task, which costs a stat of each if it has not used
 * them. */
#pragma once

#include "worker/guardian/sandbox/mounts.h"

enum {
    TEMP_TMP,
    TEMP_VAR_TMP,
    TEMP_SHM,
    TEMP_COUNT,
};

typedef struct {
    char *source;
    int fd;              /* -1 if it is not this guardian's to empty */
    int64_t modified;    /* when it last held only what is kept */
    VECTOR(char *) kept; /* names that outlast a task */
    size_t mount_points; /* the first of those, which outlast a runner too */
} temp_folder_t;

typedef struct {
    arena_t arena;
    const account_t *account;
    temp_folder_t at[TEMP_COUNT];
    char *group;    /* the host's folder that holds a group's /dev/shm, or NULL */
    int group_lock; /* which each member on this machine holds, shared */
} temp_folders_t;

/* In the folder `top`. The tasks on this machine that name the same `group`, unless it is NULL,
 * share /dev/shm. */
temp_folders_t *temp_folders_new(const char *top, const char *group, const account_t *account,
                                 fault_t *fault);
void temp_folders_destroy(temp_folders_t **self);

void temp_folders_plan(const temp_folders_t *self, mounts_t *mounts);

/* In the new namespace, before the plan is applied. Gives a descriptor for the next, or -1. */
int temp_folders_mount_memory(const temp_folders_t *self, fault_t *fault);

/* Once the namespace is made. */
void temp_folders_start(temp_folders_t *self, int memory);

/* After the last process is gone. False if they cannot serve another task. */
bool temp_folders_empty(temp_folders_t *self);

/* What a runner's start-up has made stays for as long as the runner does. */
void temp_folders_keep(temp_folders_t *self);

typedef enum {
    TEMP_LEFT_NOTHING,
    TEMP_LEFT_FILES, /* they have been removed */
    TEMP_LEFT_STATE, /* which the runner's libraries may count on, so it must end to be rid of it */
} temp_leavings_t;

/* After a task whose runner lives on. */
temp_leavings_t temp_folders_tidy(temp_folders_t *self);

/* Whether that absolute path is in one of the three. */
bool temp_folders_cover(const char *path);
