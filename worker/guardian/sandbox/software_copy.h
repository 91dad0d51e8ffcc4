/* Gets a folder of the job's software into the cache, unpacked and whole. One slot does the work,
 * and the others wait for it. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"

struct guardian;

typedef struct {
    const char *path; /* in the arena of the job's software */
    int hold, files;
} software_copy_t;

bool software_copy_open(software_copy_t *self, struct guardian *guardian,
                        const Pb__SoftwareFolder *folder, fault_t *fault);

/* Whether another slot has found it damaged, and made a new one. */
bool software_copy_is_replaced(const software_copy_t *self);
void software_copy_close(const software_copy_t *self);
