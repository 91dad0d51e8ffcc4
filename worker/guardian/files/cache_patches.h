/* Makes a blob from its patch, where the cache has the version before it. */
#pragma once

#include "common/task/manifest.h"
#include "worker/guardian/guardian.h"

/* For those of the wanted entries that are missing. Whatever goes wrong only leaves one missing, to
 * be fetched whole. */
void cache_patches_apply(guardian_t *guardian, const manifest_t *manifest,
                         const cache_entry_t *wanted, size_t count);
