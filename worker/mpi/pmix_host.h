/* The PMIx server by which Open MPI's ranks find each other. The first rank of each node runs it
 * for them all. libpmix is loaded only here, so a worker runs without it. */
#pragma once

#include "common/base/fault.h"
#include "worker/mpi/exchange.h"

/* Adds what its node's programs need to `variables`: NAME=VALUE, each with a NUL. `prefix` is where
 * else libpmix may be installed, or NULL. Gives a descriptor to watch, or -1. */
int pmix_host_start(const world_t *world, exchange_t *exchange, const char *folder,
                    const char *prefix, bytes_t *variables, fault_t *fault);

/* For when that descriptor is readable. Gives 0, or the status with which a rank has aborted. */
int pmix_host_serve(void);
