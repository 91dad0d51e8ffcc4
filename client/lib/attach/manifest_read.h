/* A job's list of attached files, read back from the manager. */
#pragma once

#include "client/lib/connection/items.h"
#include "common/task/manifest.h"

/* `manifest` starts as all zeroes, and is freed even after a failure. */
bool manifest_read(const items_t *job, manifest_t *manifest);
