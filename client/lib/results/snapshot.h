/* A shipped job's attached files, read back from the manager. */
#pragma once

#include "client/lib/connection/items.h"
#include "common/task/manifest.h"

/* Lays out what the task gets in an empty folder, as a worker does. */
bool snapshot_unpack(const items_t *job, const manifest_t *manifest, const task_name_t *task,
                     const char *folder);
