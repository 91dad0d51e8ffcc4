/* What a job's tasks find in their scratch folder, read from the cache. These may wait for it, as
 * supply.h says. */
#pragma once

#include "common/inherited.h"
#include "worker/exec/guardian.h"

/* What a runner's start-up made. All zeroes is nothing. */
typedef struct {
    inherited_t files;
    layout_t layout;
    const parcel_t *parcel; /* which `fd` holds */
    int fd;
} kept_files_t;

/* Starts as all zeroes, and is freed even after a failure. */
typedef struct {
    manifest_t manifest;
    inherited_t shared; /* from the jobs that all tasks come after */
    inherited_t own;    /* from the latest task's parents, and the tasks with its number */
    inherited_t former; /* the same for the task before, whose files may still be on disk */
    kept_files_t kept, formerly_kept;
    layout_t inherited;
    bool laid;
    VECTOR(char *) own_parcels; /* their paths: no other task has a use for them */
} provisions_t;

bool provisions_load(provisions_t *self, guardian_t *guardian, fault_t *fault);
void provisions_free(provisions_t *self);

/* Takes the descriptor, of a parcel of results whose paths count from the top. */
bool provisions_keep(provisions_t *self, int fd, fault_t *fault);

/* False if there were none. */
bool provisions_forget_kept(provisions_t *self);

/* Whether the next task's files from earlier tasks may differ from the latest one's. */
bool provisions_have_own(const provisions_t *self, const guarded_job_t *job);

/* The same for all its files. */
bool provisions_vary(const provisions_t *self, const guardian_t *guardian);

/* A descriptor to read one of their parcels by, or -1. */
int provisions_open(const provisions_t *self, guardian_t *guardian, const parcel_t *parcel,
                    fault_t *fault);

/* The layout is to free(). What it points to lasts until the call after the next. */
bool provisions_lay(provisions_t *self, guardian_t *guardian, const task_name_t *task,
                    layout_t *layout, fault_t *fault);
