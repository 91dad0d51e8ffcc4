/* What jm_fetch_some needs of a fetcher, beyond jm.h. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/wire.h"

/* Before the first task: only what these patterns choose is fetched. They end with NULL, or are
 * NULL. Gives the job as it is now, or NULL on an error. */
const Pb__JobInfo *fetcher_choose(jm_fetcher_t *self, const char *const *patterns);

/* It is placed as the files of a failed task are. */
bool fetcher_add_checkpoint(jm_fetcher_t *self, const Pb__Checkpoint *checkpoint);

/* After the last task: names the patterns that matched nothing. If none matched, and the job has
 * ended, that is an error. */
bool fetcher_check_choice(jm_fetcher_t *self);
