/* A worker's stored streams on their way to the manager, each on a connection of its own. */
#pragma once

#include "tests/sim/cluster/host.h"

void upload_begin(const run_t *run, uint32_t streams, uint64_t ticket);
void upload_discard(host_t *host, uint64_t ticket);
void uploads_clear(host_t *host);
