/* Checks that recovered state equals live state, and that the state agrees with itself. */
#pragma once

#include "tests/sim/cluster/head.h"

/* For the head's watcher. */
void snapshot_on_taken(core_t *core, const batch_t *batch);
void snapshot_on_written(const batch_t *batch);
void snapshot_on_recovered(core_t *core);

/* After a restore, the state has to be that of the backup in all but the database's id. */
void snapshot_back_up(void);
void snapshot_restore(uint64_t database);

void snapshot_clear(void);
