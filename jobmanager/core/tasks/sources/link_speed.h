/* How fast files move between the cluster's machines. */
#pragma once

#include "jobmanager/core/state/sources.h"

/* From a fetch that has just become whole. */
void link_speed_learn(core_t *core, const copy_t *copy);

int64_t transfer_time(const core_t *core, uint64_t bytes);
