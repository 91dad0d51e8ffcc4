/* What a job's tasks find in their scratch folder, read from the cache. These may wait for it, as
 * supply.h says. */
#pragma once

#include "common/inherited.h"
#include "worker/exec/guardian.h"

/* Starts as all zeroes, and is freed even after a failure. */
typedef struct {
    manifest_t manifest;
    inherited_t shared; /* from the jobs that all tasks come after */
    inherited_t own;    /* from those that the latest task came after by its number */
    inherited_t former; /* the same for the task before, whose files may still be on disk */
    layout_t inherited;
    bool laid;
    VECTOR(char *) own_parcels; /* their paths: no other task has a use for them */
} provisions_t;

bool provisions_load(provisions_t *self, guardian_t *guardian, fault_t *fault);
void provisions_free(provisions_t *self);

/* Whether one task's layout may differ from another's. */
bool provisions_vary(const provisions_t *self, const guarded_job_t *job);

/* The layout is to free(). What it points to lasts until the call after the next. */
bool provisions_lay(provisions_t *self, guardian_t *guardian, const task_name_t *task,
                    layout_t *layout, fault_t *fault);
