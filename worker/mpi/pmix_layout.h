/* What a PMIx server tells its clients of their job. */
#pragma once

#include "worker/mpi/pmix_abi.h"
#include "worker/mpi/world.h"

typedef VECTOR(pmix_info_t) infos_t;

/* The value is not copied. */
void infos_add(infos_t *self, const char *key, pmix_value_t value);

#define INFO_ADD(infos, key, kind, field, value)                                                   \
    infos_add(infos, key, (pmix_value_t){.type = (kind), .data.field = (value)})

/* The names of the nodes, with commas; and the ranks of each, with semicolons between nodes. */
char *pmix_layout_nodes(const world_t *world);
char *pmix_layout_ranks(const world_t *world);

/* All but the maps, which libpmix makes from those two texts. */
void pmix_layout_describe(const world_t *world, const char *folder, infos_t *infos);
