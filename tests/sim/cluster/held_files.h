/* The results that a host holds. Each is one number, which is also its digest. */
#pragma once

#include "tests/sim/cluster/host.h"

/* Returns the run's stored streams that are held, and so are not to be uploaded. */
uint32_t held_files_keep(const run_t *run);

void held_files_obey(host_t *host, const worker_action_t *action);
void held_files_clear(host_t *host);

/* What another worker would get from it; 0 if it has no such file. */
uint64_t held_files_content(const host_t *host, const Pb__FileRef *file);

/* One of them, if it has any, goes from its disk. */
void held_files_lose_one(host_t *host);
