/* The folder that holds all of a worker's scratch folders. */
#pragma once

#include "common/base/fault.h"

/* Of the name of everything that the worker makes there. */
#define SCRATCH_PREFIX "task-"

/* Removes the scratch folders that an earlier run of workerd left. */
void scratch_root_clear(const char *root);

/* Whether the folder's disk has too little room for a task to start. `fault` then says so. */
bool folder_disk_is_full(const char *folder, fault_t *fault);
