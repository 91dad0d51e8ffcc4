/* A guardian's blobs of its job. It asks workerd for those that the cache lacks, and while it waits
 * it obeys as it would for a running task. After a stop, everything here fails. */
#pragma once

#include "worker/exec/guardian.h"

/* Until all of them are in the cache. */
bool supply_await(guardian_t *guardian, const uint8_t *digests, size_t count, fault_t *fault);

/* A descriptor to read it by, or -1. */
int supply_open(guardian_t *guardian, const uint8_t *digest, fault_t *fault);

/* During other long work before a task: false if it is no longer wanted. */
bool supply_may_go_on(void *guardian);
