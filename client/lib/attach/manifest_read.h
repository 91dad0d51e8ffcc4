/* A job's list of attached files, read back from the manager. */
#pragma once

#include "client/lib/connection/items.h"
#include "common/task/manifest.h"

/* `manifest` starts as all zeroes, and is freed even after a failure. */
bool manifest_read(const items_t *job, manifest_t *manifest);

/* The one from before any refresh. By a later one, a file that the user has edited since would pass
 * for what the earlier tasks were given, and their results would replace it. */
bool manifest_read_first(const items_t *job, manifest_t *manifest);
