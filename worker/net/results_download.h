/* Fetches the list of an earlier job's result files from the manager, a page at a time, as one
 * cache entry (common/task/inherited.h). It always starts afresh. */
#pragma once

#include "worker/net/download.h"

typedef struct results_download results_download_t;

results_download_t *results_download_start(bulk_t *bulk, const download_settings_t *settings);

/* Only before `done`, which is then never called. Takes NULL. */
void results_download_cancel(results_download_t **self);
