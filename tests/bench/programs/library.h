/* For the benchmark's programs that use libjm. */
#pragma once

#include "client/lib/jm.h"
#include "tests/bench/programs/bench.h"

static inline void must(jm_status_t status)
{
    require(status == JM_OK, jm_error(), __FILE__, __LINE__);
}

static inline jm_t *cluster_connect(void)
{
    jm_t *jm;

    must(jm_connect(NULL, 0, &jm));
    return jm;
}
